use std::sync::LazyLock;

use serde::Deserialize;

use super::{Pattern, STATUSES, Status};
use crate::facts::Stage;

pub static FAILURES: LazyLock<Failures> =
    LazyLock::new(|| super::table(include_str!("failures.toml")));

/// A status, its name without `CL_`, and the letters of that name if they are no everyday words,
/// as "invalid value" are.
type Spelling = (&'static Status, &'static str, Option<String>);

static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let spelling = |status: &'static Status| {
        let name = status
            .name
            .strip_prefix("CL_")
            .filter(|name| name.contains('_'))?;
        let is_distinct = name.matches('_').count() > 1 && !name.starts_with("DEVICE_NOT");
        Some((status, name, is_distinct.then(|| letters(name))))
    };
    STATUSES.iter().filter_map(spelling).collect()
});

fn letters(text: &str) -> String {
    text.to_uppercase()
        .replace("MEMORY OBJECT", "MEM OBJECT")
        .replace([' ', '_'], "")
}

/// failures.toml describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Failures {
    pub opencl: Pattern,
    pub failure: Pattern,
    pub death: Pattern,
    pub no_failure: Pattern,
    pub source_code: Pattern,
    pub sentence: Pattern,
    status_name: Pattern,
    foreign_status: Pattern,
    status_number: Pattern,
    other_number: Pattern,
    stage: Vec<StageRow>,
}

#[derive(Deserialize)]
struct StageRow {
    stage: Stage,
    pattern: Pattern,
}

impl Failures {
    /// The patterns of lines that a log must keep.
    pub fn kept(&self) -> [&Pattern; 5] {
        [
            &self.opencl,
            &self.failure,
            &self.death,
            &self.status_name,
            &self.status_number,
        ]
    }

    pub fn stage_of(&self, text: &str) -> Option<Stage> {
        // A source file's path often has "build" in it.
        let words = text
            .split(' ')
            .filter(|word| word.matches(['/', '\\']).count() < 2);
        let text = words.collect::<Vec<_>>().join(" ");
        let row = self.stage.iter().find(|row| row.pattern.is_match(&text))?;
        Some(row.stage)
    }

    /// By its name in the headers, or by the words of that name as bindings spell them: "Out of
    /// Resources", `InvalidWorkGroupSize`.
    pub fn status_named(&self, line: &str) -> Option<&'static Status> {
        if let Some(values) = self.status_name.values(line)
            && let Some(status) = Status::find(values.get("status")?)
        {
            return Some(status);
        }
        let words = line
            .split(' ')
            .filter(|word| !self.foreign_status.is_match(word));
        let line = &words.collect::<Vec<_>>().join(" ");
        let spelled = letters(line);
        let is_spelled = |(_, name, words): &&Spelling| {
            line.contains(name) || words.as_ref().is_some_and(|words| spelled.contains(words))
        };
        let spelt = SPELLINGS.iter().filter(is_spelled);
        spelt
            .map(|(status, ..)| *status)
            .max_by_key(|status| status.name.len())
    }

    pub fn status_numbered(&self, line: &str) -> Option<&'static Status> {
        let status = Status::find(self.status_number.values(line)?.get("status")?)?;
        // Every library has a -1 and a -2.
        let is_own = status.code < -2 || status.calls.split(", ").any(|call| line.contains(call));
        (is_own && !self.other_number.is_match(line)).then_some(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_in_any_programs_phrasing() {
        for (line, code) in [
            ("error CL_INVALID_BUFFER_SIZE when calling", Some(-61)),
            ("clFinish failed: OUT_OF_RESOURCES", Some(-5)),
            ("clEnqueueReadBuffer failed: out of resources", Some(-5)),
            ("what(): Memory Object Allocation Failure", Some(-4)),
            ("Err(InvalidWorkGroupSize)", Some(-54)),
            ("OpenCL::Error::INVALID_DEVICE", Some(-33)),
            ("\"queue.read()\" ( -5 ) (engine.cpp:73)", Some(-5)),
            ("could not write the buffer: -38.", Some(-38)),
            ("clCreateContext (-2)", Some(-2)),
            ("returns: 4 (UR_RESULT_ERROR_INVALID_VALUE)", None),
            ("invalid value for --size", None),
            ("failed on 2024-11-30 with -1", None),
            ("error of -4.5", None),
            ("failed: ocloc -device xe -64 -file k.cl", None),
            ("Device creation failed: -19.", None),
        ] {
            let status = FAILURES
                .status_named(line)
                .or(FAILURES.status_numbered(line));
            assert_eq!(status.map(|status| status.code), code, "{line}");
        }
    }

    #[test]
    fn patterns_compile() {
        let of_stages = FAILURES.stage.iter().map(|row| &row.pattern);
        for pattern in of_stages.chain([&FAILURES.other_number, &FAILURES.foreign_status]) {
            assert!(pattern.compiles());
        }
    }
}
