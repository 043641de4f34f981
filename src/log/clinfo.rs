//! Reads the listings of clinfo (plain, --list, --raw, --json, --offline) and of AMD's clinfo. It
//! goes by labels and not by columns or brackets, so a listing may be cut off or have its spaces
//! collapsed.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{DeviceInfo, DeviceKind, Line, LoggedPlatform, PlatformInfo};
use crate::plumbing::regex;

const MAX_PLATFORMS: usize = 256;
const MAX_DEVICES: usize = 256;
const MAX_VALUE_CHARS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    PlatformCount,
    PlatformName,
    PlatformVersion,
    DeviceCount,
    OfflineCount,
    DeviceName,
    DeviceType,
    BoardName,
    DeviceVersion,
    DriverVersion,
    Images,
    Address,
    /// Past the devices, where names turn up again.
    Epilogue,
}

const LABELS: [(&str, Field); 30] = [
    ("Number of platforms", Field::PlatformCount),
    ("#PLATFORMS", Field::PlatformCount),
    ("platforms", Field::PlatformCount),
    ("Platform Name", Field::PlatformName),
    ("CL_PLATFORM_NAME", Field::PlatformName),
    ("Platform Version", Field::PlatformVersion),
    ("CL_PLATFORM_VERSION", Field::PlatformVersion),
    ("Number of devices", Field::DeviceCount),
    ("#DEVICES", Field::DeviceCount),
    // clinfo's own spelling, and the right one.
    ("Number of offine devices (AMD)", Field::OfflineCount),
    ("Number of offline devices (AMD)", Field::OfflineCount),
    ("#OFFDEVICES", Field::OfflineCount),
    ("offline", Field::OfflineCount),
    ("Device Name", Field::DeviceName),
    ("CL_DEVICE_NAME", Field::DeviceName),
    ("Device Type", Field::DeviceType),
    ("CL_DEVICE_TYPE", Field::DeviceType),
    ("Board name", Field::BoardName),
    ("Name", Field::BoardName),
    ("Device Version", Field::DeviceVersion),
    ("CL_DEVICE_VERSION", Field::DeviceVersion),
    ("Driver Version", Field::DriverVersion),
    ("Driver version", Field::DriverVersion),
    ("CL_DRIVER_VERSION", Field::DriverVersion),
    ("Image support", Field::Images),
    ("CL_DEVICE_IMAGE_SUPPORT", Field::Images),
    ("Device Topology", Field::Address),
    ("Device PCI bus info (KHR)", Field::Address),
    ("NULL platform behavior", Field::Epilogue),
    ("ICD loader properties", Field::Epilogue),
];

static LIST_ROW: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:Platform #(?<number>[0-9]+)|[`+|' ]*-+ (?<offline>Offline )?Device #-?[0-9]+): (?<name>.*)",
    )
});
static JSON_PAIR: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#""(CL_[A-Z_]+|platforms|online|offline)" ?: ?(?:"([^"]*)|\{[^}]*|[a-z]*)"#)
});

/// A label and its value, with a colon between them in AMD's clinfo.
fn labelled(text: &str) -> Option<(Field, bool, &str)> {
    // --raw starts a line with [SUFFIX/0].
    let text = text
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
        .map_or(text, |(_, rest)| rest);
    LABELS
        .iter()
        .filter(|(label, _)| !label.starts_with(char::is_lowercase))
        .find_map(|(label, field)| {
            let rest = text
                .strip_prefix(label)
                .filter(|rest| rest.is_empty() || rest.starts_with([' ', ':']))?;
            Some((
                *field,
                rest.starts_with(':'),
                rest.trim_start_matches([' ', ':']),
            ))
        })
}

fn is_json(text: &str) -> bool {
    text.contains("\" :") || text.contains("\":")
}

/// Whether this is one of clinfo's rows for a null platform, which look like errors on a working machine too.
fn is_null_platform_row(text: &str) -> bool {
    text.starts_with("cl") && text.contains("(NULL, ") && !text.contains("[other]")
}

pub fn is_row(text: &str) -> bool {
    is_json(text)
        || text.contains(" #") && LIST_ROW.is_match(text)
        || labelled(text).is_some()
        || is_null_platform_row(text)
}

#[derive(Default)]
pub struct Parser {
    platforms: Vec<LoggedPlatform>,
    listing: usize,
    /// The platform whose devices are being listed.
    current: Option<usize>,
    offline: bool,
    in_epilogue: bool,
    /// AMD's clinfo gives the version before the name.
    next_version: Option<String>,
}

impl Parser {
    pub fn position(&self) -> (Option<usize>, Option<usize>) {
        let devices = self
            .current
            .and_then(|index| self.platforms.get(index))
            .map(|logged| logged.platform.devices.len());
        (self.current, devices.and_then(|count| count.checked_sub(1)))
    }

    /// Whether the listing is at offline devices, which are a compiler's targets and no hardware.
    pub fn is_offline(&self) -> bool {
        self.offline && !self.in_epilogue
    }

    pub fn finish(self) -> Vec<LoggedPlatform> {
        self.platforms
    }

    /// Says whether the line is one of clinfo's that looks like an error on a working machine.
    pub fn feed(&mut self, line: &Line) -> bool {
        let text = line.text.as_str();
        if is_json(text) {
            self.json(line);
        } else if let Some(row) = text
            .contains(" #")
            .then(|| LIST_ROW.captures(text))
            .flatten()
        {
            self.list_row(line, &row);
        } else if let Some((field, is_amds, value)) = labelled(text) {
            self.field(field, is_amds, value, line);
        }
        is_null_platform_row(text)
    }

    /// Adds a platform from another program's listing than clinfo's, which prints no count of devices. With
    /// `has_what_follows`, later lines are taken to be about this platform.
    pub fn add_platform(&mut self, name: &str, line: &Line, has_what_follows: bool) {
        // Such programs list a platform once, so a second time is another listing.
        let is_repeat = |logged: &LoggedPlatform| {
            logged.listing == self.listing && logged.platform.name == name
        };
        if self.platforms.iter().any(is_repeat) {
            self.listing += 1;
        }
        self.in_epilogue = false;
        self.field(Field::PlatformName, false, name, line);
        self.current = self
            .platforms
            .len()
            .checked_sub(1)
            .filter(|_| has_what_follows);
    }

    pub fn add_device(&mut self, platform: Option<&str>, name: &str, line: &Line) {
        let last = self
            .platforms
            .last()
            .map(|logged| logged.platform.name.as_str());
        if last.is_none() || platform.is_some() && platform != last {
            self.add_platform(platform.unwrap_or("a platform"), line, false);
        }
        let Some(logged) = self
            .platforms
            .last_mut()
            .filter(|logged| logged.platform.devices.len() < MAX_DEVICES)
        else {
            return;
        };
        logged.platform.devices.push(DeviceInfo {
            name: name.chars().take(MAX_VALUE_CHARS).collect(),
            ..DeviceInfo::default()
        });
        logged.device_count = Some((logged.platform.devices.len(), short(line)));
    }

    fn json(&mut self, line: &Line) {
        for pair in JSON_PAIR.captures_iter(&line.text) {
            let (Some(whole), Some(key)) = (pair.get(0), pair.get(1)) else {
                continue;
            };
            let value = pair.get(2).unwrap_or(whole).as_str();
            let at = Line {
                number: line.number,
                text: whole.as_str().chars().take(MAX_VALUE_CHARS).collect(),
            };
            if key.as_str() == "online" {
                let next = self.platforms.iter().position(|logged| {
                    logged.listing == self.listing && logged.device_count.is_none()
                });
                self.begin_devices(next, 0, &at);
            } else if let Some((_, field)) = LABELS.iter().find(|(label, _)| *label == key.as_str())
            {
                self.field(*field, false, value, &at);
            }
        }
    }

    fn list_row(&mut self, line: &Line, row: &regex::Captures) {
        let name = row.name("name").map_or("", |name| name.as_str());
        match row.name("number").map(|number| number.as_str()) {
            Some(number) => {
                if number == "0" {
                    self.field(Field::PlatformCount, false, "", line);
                }
                self.field(Field::PlatformName, false, name, line);
                self.begin_devices(self.platforms.len().checked_sub(1), 0, line);
            }
            None => {
                self.offline = row.name("offline").is_some();
                self.field(Field::DeviceName, false, name, line);
            }
        }
    }

    fn begin_devices(&mut self, index: Option<usize>, count: usize, line: &Line) {
        (self.current, self.offline) = (index, false);
        if let Some(logged) = index.and_then(|index| self.platforms.get_mut(index)) {
            logged.device_count = Some((count, short(line)));
        }
    }

    fn field(&mut self, field: Field, is_amds: bool, value: &str, line: &Line) {
        let value: String = value.chars().take(MAX_VALUE_CHARS).collect();
        match field {
            Field::PlatformCount => {
                *self = Self {
                    platforms: std::mem::take(&mut self.platforms),
                    listing: self.listing + 1,
                    ..Self::default()
                };
            }
            Field::Epilogue => (self.in_epilogue, self.current) = (true, None),
            _ if self.in_epilogue => {}
            Field::PlatformName if self.platforms.len() < MAX_PLATFORMS => {
                let platform = PlatformInfo {
                    name: value,
                    version: self.next_version.take().unwrap_or_default(),
                    ..PlatformInfo::default()
                };
                self.platforms.push(LoggedPlatform {
                    platform,
                    heading: short(line),
                    listing: self.listing,
                    ..LoggedPlatform::default()
                });
                self.current = None;
            }
            Field::PlatformName => self.current = None,
            Field::PlatformVersion if is_amds => self.next_version = Some(value),
            Field::PlatformVersion => self
                .platforms
                .iter_mut()
                .rev()
                .take(1)
                .for_each(|logged| logged.platform.version = value.clone()),
            Field::DeviceCount => {
                let index = self.heading_to_platform();
                self.begin_devices(index, value.parse().unwrap_or(1), line);
            }
            Field::OfflineCount => self.offline = true,
            _ => self.device_field(field, is_amds, value),
        }
    }

    /// A platform is named once in the overview, and again above its devices.
    fn heading_to_platform(&mut self) -> Option<usize> {
        let (heading, earlier) = self
            .platforms
            .split_last()
            .filter(|(heading, _)| heading.device_count.is_none())?;
        let is_it = |logged: &LoggedPlatform| {
            logged.listing == heading.listing
                && logged.device_count.is_none()
                && logged.platform.name == heading.platform.name
        };
        let Some(index) = earlier.iter().position(is_it) else {
            return Some(earlier.len());
        };
        self.platforms.pop();
        Some(index)
    }

    fn device_field(&mut self, field: Field, is_amds: bool, value: String) {
        let Some(logged) = self.current.and_then(|index| self.platforms.get_mut(index)) else {
            return;
        };
        if self.offline {
            let is_name = field == Field::DeviceName && logged.offline_devices.len() < MAX_DEVICES;
            return logged.offline_devices.extend(is_name.then_some(value));
        }
        let devices = &mut logged.platform.devices;
        if field
            == if is_amds {
                Field::DeviceType
            } else {
                Field::DeviceName
            }
            && devices.len() < MAX_DEVICES
        {
            devices.push(DeviceInfo::default());
            logged
                .device_count
                .iter_mut()
                .for_each(|(count, _)| *count = devices.len().max(*count));
        }
        let Some(device) = devices.last_mut() else {
            return;
        };
        match field {
            Field::DeviceName | Field::BoardName
                if device.name.is_empty() && (is_amds || field == Field::DeviceName) =>
            {
                device.name = value
            }
            Field::DeviceType => {
                let kinds = [
                    ("GPU", DeviceKind::Gpu),
                    ("CPU", DeviceKind::Cpu),
                    ("ACCELERATOR", DeviceKind::Accelerator),
                ];
                let claimed: Vec<_> = kinds
                    .into_iter()
                    .filter(|(word, _)| value.to_uppercase().contains(word))
                    .collect();
                device.kind = if let [(_, kind)] = claimed[..] {
                    kind
                } else {
                    DeviceKind::Other
                };
            }
            Field::DeviceVersion => device.version = value,
            Field::DriverVersion => device.driver_version = value,
            Field::Images => {
                device.images = Some(
                    ["yes", "true"]
                        .iter()
                        .any(|word| value.to_lowercase().contains(word)),
                )
            }
            Field::Address => device.slot = Some(value),
            _ => {}
        }
    }
}

fn short(line: &Line) -> Line {
    Line {
        number: line.number,
        text: line.text.chars().take(MAX_VALUE_CHARS).collect(),
    }
}
