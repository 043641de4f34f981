//! Puts each failure of a probe down to a driver.

use super::{Device, Gpu, Inventory};
use crate::facts::{Failure, Icd, Stage};

pub struct DriverFailure<'a> {
    pub icd: Option<&'a Icd>,
    /// `None` if the driver fails before or after it has devices.
    pub device: Option<&'a Device<'a>>,
    /// The GPU behind that device.
    pub gpu: Option<&'a Gpu<'a>>,
    pub failure: &'a Failure,
}

impl Inventory<'_> {
    /// A failure that a driver does not have when it is alone is a clash, and is not here.
    pub fn driver_failures(&self) -> Vec<DriverFailure<'_>> {
        let Some(probe) = &self.view.probe else {
            return Vec::new();
        };
        let mut found = Vec::new();
        if probe
            .together
            .any_failure()
            .is_some_and(|failure| failure.stage > Stage::Load)
        {
            for icd in &self.view.icds {
                if let Some(failure) = self.alone(icd).and_then(|run| run.any_failure()) {
                    found.push(DriverFailure {
                        icd: Some(icd),
                        device: None,
                        gpu: None,
                        failure,
                    });
                }
            }
        }
        for device in &self.devices {
            let Some(failure) = device.info.failure() else {
                continue;
            };
            if device.works_alone && failure.stage < Stage::Release {
                continue;
            }
            found.push(DriverFailure {
                icd: device.icd,
                device: Some(device),
                gpu: self.gpu_of(device),
                failure,
            });
        }
        found
    }

    pub fn gpu_of(&self, device: &Device) -> Option<&Gpu<'_>> {
        let is_it = |index: &usize| self.devices[*index].key == device.key;
        self.gpus.iter().find(|gpu| gpu.devices.iter().any(is_it))
    }
}
