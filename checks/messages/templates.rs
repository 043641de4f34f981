//! Fills the captured values into the summaries and fixes of the tables.

use itertools::Itertools;

use crate::checks::data::{GUESSES, Runtime, Template, Values};
use crate::diagnosis::{Case, Fix};

const MAX_GUESSES: usize = 4;

/// `None` if the text names a value that was not captured.
pub fn fill(text: &str, values: &Values) -> Option<String> {
    let mut parts = text.split('{');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        filled.extend([values.get(name)?.as_str(), rest]);
    }
    Some(filled)
}

fn fill_all(value: &toml::Value, values: &Values) -> Option<toml::Value> {
    Some(match value {
        toml::Value::String(text) => fill(text, values)?.into(),
        toml::Value::Array(items) => {
            items.iter().map(|item| fill_all(item, values)).collect::<Option<Vec<_>>>()?.into()
        }
        toml::Value::Table(table) => table
            .iter()
            .map(|(key, item)| Some((key.clone(), fill_all(item, values)?)))
            .collect::<Option<toml::Table>>()?
            .into(),
        other => other.clone(),
    })
}

pub fn fix(case: &Case, template: &Template, values: &Values) -> Option<Fix> {
    let clues = case.facts.log.iter().flat_map(|log| &log.clues).collect_vec();
    let fits = template.given.iter().all(|clue| clues.contains(&clue))
        && !template.not_given.iter().any(|clue| clues.contains(&clue));
    fill_all(&template.fix.clone().into(), values).filter(|_| fits)?.try_into().ok()
}

/// The likeliest few causes of having no platform, or no device on this one, and the way to learn more.
pub fn guesses(case: &Case, runtime: Option<Runtime>) -> Vec<Fix> {
    let templates = GUESSES.guess.iter().filter(|guess| guess.platform == runtime);
    let guesses = templates.filter_map(|guess| fix(case, guess, &Values::new())).take(MAX_GUESSES);
    guesses.chain(fix(case, &GUESSES.next_step, &Values::new())).collect()
}
