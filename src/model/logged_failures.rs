//! The lines of a log that tell of a failure and match no rule: where it failed, and how.

use itertools::Itertools;

use super::messages;
use crate::facts::{Excerpt, Log, Stage};
use crate::tables::{FAILURES, Status};

pub struct LoggedFailure<'a> {
    pub excerpt: &'a Excerpt,
    pub stage: Option<Stage>,
    pub status: Option<&'static Status>,
    /// The line itself ties the failure, and so any number on it, to OpenCL.
    pub is_of_opencl: bool,
}

impl<'a> LoggedFailure<'a> {
    /// `None` if the line tells of no failure.
    pub fn at(excerpt: &'a Excerpt) -> Option<Self> {
        let text = &excerpt.line.text;
        let named = FAILURES.status_named(text);
        let is_of_opencl = named.is_some() || FAILURES.opencl.is_match(text);
        let status = named.or_else(|| FAILURES.status_numbered(text));
        let says_so = FAILURES.death.is_match(text)
            || FAILURES.failure.is_match(text) && (is_of_opencl || status.is_some());
        let is_output = !FAILURES.sentence.is_match(text) && !FAILURES.no_failure.is_match(text);
        // hashcat warns of statuses that it has not met.
        let has_status = is_of_opencl && status.is_some() && !text.contains("may cause");
        let of_status = || FAILURES.stage_of(status?.calls.split(", ").next()?);
        (has_status || says_so && is_output).then(|| Self {
            excerpt,
            stage: FAILURES.stage_of(text).or_else(of_status),
            status,
            is_of_opencl,
        })
    }

    pub fn quote(&self) -> String {
        let line = &self.excerpt.line;
        line.quote(self.status.and_then(|status| line.text.find(&status.name)))
    }
}

impl Log {
    /// In the order of the log. Programs go on when a device refuses a query, so those come last.
    pub fn failures(&self) -> Vec<LoggedFailure<'_>> {
        let matched = messages(self)
            .iter()
            .map(|message| message.excerpt.line.number)
            .collect_vec();
        let unmatched = self
            .excerpts
            .iter()
            .filter(|excerpt| !matched.contains(&excerpt.line.number));
        let is_of_a_query = |failure: &LoggedFailure| {
            ["clGetDeviceInfo", "clGetPlatformInfo"]
                .iter()
                .any(|call| failure.excerpt.line.text.contains(call))
        };
        unmatched
            .filter_map(LoggedFailure::at)
            .sorted_by_key(is_of_a_query)
            .collect()
    }
}
