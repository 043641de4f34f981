//! Reads the watcher's records. The program could write anything there, so nothing is trusted.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;

use super::process::{TracedProcess, is_in_watcher};
use super::wire::{PARENT_VARIABLE, Record, WAITING};
use crate::facts::{BlindSpot, Environment, Exec, Wait};

const MAX_LAUNCHERS: usize = 64;
const MAX_FORKS: usize = 1024;
/// How much of the output is kept, at its start and at its end.
const KEPT_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Records {
    /// The processes, in the order of their last records.
    pub processes: Vec<TracedProcess>,
    /// The start and the end of what the processes printed.
    pub output: String,
    pub blind_spot: Option<BlindSpot>,
}

type Fields<'a> = Vec<&'a [u8]>;

fn records(mut bytes: &[u8]) -> impl Iterator<Item = (Record, u64, Fields<'_>)> {
    bytes = bytes
        .splitn(2, |byte| *byte == 0)
        .nth(1)
        .unwrap_or_default();
    std::iter::from_fn(move || {
        let length = u32::from_le_bytes(*bytes.first_chunk()?) as usize;
        let record;
        (record, bytes) = bytes.split_at_checked(length)?;
        let kind = Record::from_repr(*record.get(4)?)?;
        let (id, mut rest) = record.get(5..)?.split_first_chunk()?;
        let mut fields = Vec::new();
        while let Some((length, after)) = rest.split_first_chunk() {
            let field;
            (field, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            fields.push(field);
        }
        Some((kind, u64::from_le_bytes(*id), fields))
    })
}

pub(super) fn name(bytes: &[u8]) -> String {
    stfu8::encode_u8(bytes)
}

pub(super) fn prose(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .trim_end_matches('\0')
        .trim()
        .into()
}

pub(super) fn number(bytes: &[u8]) -> i64 {
    bytes.try_into().map_or(0, i64::from_le_bytes)
}

/// A process's variables, without those that the watcher added.
pub(super) fn environment(bytes: &[u8]) -> Environment {
    let mut environment = Environment::from_block(bytes);
    environment.0.remove(PARENT_VARIABLE);
    if let Some(audit) = environment.0.remove("LD_AUDIT")
        && let Some((_, others)) = audit.split_once(':')
    {
        environment.0.insert("LD_AUDIT".into(), others.into());
    }
    environment
}

pub fn parse(bytes: &[u8], waits: &[u8]) -> Records {
    let mut starts: HashMap<u64, Fields> = HashMap::new();
    let mut linked = std::collections::HashSet::new();
    let mut traced: HashMap<u64, (usize, TracedProcess)> = HashMap::new();
    let (mut output, mut blind_spot, mut forks) = (Vec::new(), None, 0);
    for (position, (kind, id, fields)) in records(bytes).enumerate() {
        match (kind, &fields[..]) {
            (Record::Start, _) => drop(starts.insert(id, fields)),
            (Record::Linked, _) => drop(linked.insert(id)),
            (Record::Output, _) => output.extend(fields.concat()),
            (Record::LostSight, _) => blind_spot = Some(BlindSpot::LostSight),
            (Record::Restarted, _) => drop(traced.remove(&id)),
            (Record::Released, _) => {
                traced.remove(&id);
                blind_spot = Some(BlindSpot::Incompatible);
            }
            // A child has all that its parent had. That takes memory, and no room in the trace.
            (Record::Forked, &[parent]) => {
                let parent = number(parent) as u64;
                starts.extend(starts.get(&parent).map(|fields| (id, fields.clone())));
                linked.insert(id);
                forks += 1;
                if let Some((_, own)) = traced.get(&parent).filter(|_| forks <= MAX_FORKS) {
                    let mut child = own.clone();
                    child.process.is_forked_after_use = own.process.has_called;
                    traced.insert(id, (position, child));
                }
            }
            (Record::Crash, &[_, instruction, _, maps]) if is_in_watcher(instruction, maps) => {
                traced.remove(&id);
                blind_spot = Some(BlindSpot::WatcherCrashed);
            }
            _ => {
                let (last, own) = traced.entry(id).or_default();
                *last = position;
                own.add(kind, &fields, linked.contains(&id));
            }
        }
    }
    for (id, wait) in unfinished_calls(waits) {
        traced
            .entry(id)
            .and_modify(|(_, own)| own.process.wait = Some(wait));
    }
    let mut processes = Vec::new();
    for (id, (_, mut own)) in traced.into_iter().sorted_by_key(|(_, (last, _))| *last) {
        own.process.started = linked.contains(&id) || own.process.has_called;
        own.execs = execs(&starts, id);
        processes.push(own);
    }
    // Stray records, of a process whose first ones were lost, tell half a story.
    processes.retain(|own| own.process.has_called || !own.process.loader_requests.is_empty());
    if output.len() > 2 * KEPT_BYTES {
        output.drain(KEPT_BYTES..output.len() - KEPT_BYTES);
    }
    Records {
        processes,
        output: String::from_utf8_lossy(&output).into_owned(),
        blind_spot: blind_spot.or(starts.is_empty().then_some(BlindSpot::Refused)),
    }
}

fn unfinished_calls(waits: &[u8]) -> impl Iterator<Item = (u64, Wait)> {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let words = waits.chunks_exact(8).map(|word| number(word) as u64);
    words.tuples().skip(1).filter_map(move |(id, mark)| {
        let call = WAITING.get(mark as usize & 0xff).filter(|_| mark != 0)?;
        let seconds = now
            .saturating_sub(Duration::from_millis(mark >> 8))
            .as_secs();
        Some((
            id,
            Wait {
                call: call.to_string(),
                seconds,
            },
        ))
    })
}

fn execs(starts: &HashMap<u64, Fields>, mut id: u64) -> Vec<Exec> {
    let mut execs = Vec::new();
    while let Some(&[parent, executable, executed, argument, folder, variables]) =
        starts.get(&id).map(Vec::as_slice)
        && execs.len() < MAX_LAUNCHERS
    {
        execs.push(Exec {
            executable: name(executable),
            executed: name(executed),
            first_argument: name(argument),
            folder: name(folder),
            environment: environment(variables),
        });
        id = u64::from_str_radix(&prose(parent), 16).unwrap_or(0);
    }
    execs.reverse();
    execs
}
