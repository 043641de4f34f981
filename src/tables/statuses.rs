use std::sync::LazyLock;

use serde::Deserialize;

pub static STATUSES: LazyLock<Vec<Status>> =
    LazyLock::new(|| super::rows(include_str!("statuses.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Status {
    pub code: i32,
    pub name: String,
    pub calls: String,
    pub meaning: String,
    pub advice: String,
    /// A broken install can cause it. The others are the program's own doing.
    #[serde(default)]
    pub install: bool,
}

impl Status {
    /// By number, or by name in any case, with or without `CL_` and a vendor suffix.
    pub fn find(text: &str) -> Option<&'static Self> {
        let name = text.trim().to_uppercase().replace([' ', '-'], "_");
        let name = name.strip_prefix("CL_").unwrap_or(&name);
        let code = text
            .trim()
            .replace('−', "-")
            .parse::<i32>()
            .ok()
            .map(|code| -code.saturating_abs());
        let is_named = |own: &str| own == name || own.strip_suffix("_KHR") == Some(name);
        STATUSES.iter().find(|status| {
            Some(status.code) == code || status.name.strip_prefix("CL_").is_some_and(is_named)
        })
    }

    /// `-11 (CL_BUILD_PROGRAM_FAILURE)`
    pub fn describe(code: i32) -> String {
        match STATUSES.iter().find(|status| status.code == code) {
            Some(status) => format!("{code} ({})", status.name),
            None if code == cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE => {
                "nothing: the loader lacks it".into()
            }
            None => code.to_string(),
        }
    }
}
