//! `forespeak doctor`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use forespeak::{Compute, DeviceChoice, diagnosis};
use forespeak_nn::device::adapters;
use pollster::block_on;

use crate::options::Common;

#[derive(Args)]
pub(crate) struct Doctor {
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let adapters = block_on(adapters());
        let device = match common.device {
            DeviceChoice::Auto if !adapters.is_empty() => DeviceChoice::Gpu,
            chosen => chosen,
        };
        let compute = block_on(Compute::open(device))?;
        let checks = block_on(diagnosis::run(&common.bundle()?, &compute))?;

        let mut out = std::io::stdout().lock();
        if self.json {
            writeln!(
                out,
                "{}",
                serde_json::json!({ "adapters": adapters, "device": compute.name, "checks": checks })
            )?;
        } else {
            for adapter in &adapters {
                writeln!(out, "adapter  {adapter}")?;
            }
            if adapters.is_empty() {
                writeln!(out, "adapter  none, so the WGSL kernels were not checked; the CPU needs none")?;
            }
            writeln!(out, "checked  {}", compute.name)?;
            for check in &checks {
                writeln!(
                    out,
                    "{:<9}{}: {}",
                    if check.passed { "ok" } else { "FAILED" },
                    check.name,
                    check.detail
                )?;
            }
        }
        Ok(if checks.iter().all(|check| check.passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
