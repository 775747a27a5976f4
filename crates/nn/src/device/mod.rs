//! Choosing and opening a device.

use burn::tensor::Device;
use serde::Deserialize;

use crate::Error;

/// Where the caller wants the networks to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// Whatever is fastest for the model.
    #[default]
    Auto,
    /// wgpu on the best adapter, a software one if there is no other. It needs the cargo feature `gpu`.
    Gpu,
    /// The CPU.
    Cpu,
    /// CUDA, for training. It needs the cargo feature `cuda`, and cannot run the WGSL kernels.
    Cuda,
}

const CUDA: &str = "cuda";

/// An open device and its name.
#[derive(Clone, Debug)]
pub struct Compute {
    /// Burn's handle.
    pub device: Device,
    /// `cpu`, or the graphics API and the adapter.
    pub name: String,
}

impl Compute {
    /// Opens the chosen device.
    ///
    /// `Auto` is the CPU: the outline networks are so small that a pass there takes less time than
    /// a GPU needs for its dispatches.
    pub async fn open(choice: DeviceChoice) -> Result<Self, Error> {
        match choice {
            DeviceChoice::Auto | DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Gpu => gpu::open_device().await,
            #[cfg(feature = "cuda")]
            DeviceChoice::Cuda => Ok(Self { device: Device::cuda(0), name: CUDA.into() }),
            #[cfg(not(feature = "cuda"))]
            DeviceChoice::Cuda => Err(Error::NoAdapter("CUDA needs a build with `--features cuda`".into())),
        }
    }

    /// Opens the chosen device for a drafter, which is large enough that `Auto` is a real GPU if
    /// there is one.
    pub async fn for_drafter(choice: DeviceChoice) -> Result<Self, Error> {
        let has_gpu = choice == DeviceChoice::Auto
            && gpu::list_adapters().await.iter().any(|adapter| adapter.is_hardware);
        Self::open(if has_gpu { DeviceChoice::Gpu } else { choice }).await
    }

    /// The CPU.
    pub fn cpu() -> Self {
        Self { device: Device::flex(), name: "cpu".into() }
    }

    /// Fails on a device that cannot run the sampling kernels.
    pub fn check_kernels(&self) -> Result<(), Error> {
        if self.name == CUDA {
            return Err(Error::Device("CUDA only trains drafters; plan with `--device gpu`".into()));
        }
        Ok(())
    }
}

#[cfg(feature = "gpu")]
mod gpu;

/// The same interface for a build without wgpu.
#[cfg(not(feature = "gpu"))]
mod gpu {
    use super::{Compute, Error};

    pub(super) async fn open_device() -> Result<Compute, Error> {
        Err(Error::NoAdapter("this build lacks the cargo feature `gpu`".into()))
    }

    pub(super) async fn list_adapters() -> Vec<super::Adapter> {
        Vec::new()
    }
}

struct Adapter {
    name: String,
    is_hardware: bool,
}

/// Every adapter that wgpu finds, with its kind.
pub async fn adapters() -> Vec<String> {
    let describe = |Adapter { name, is_hardware }| {
        format!("{name}, {}", if is_hardware { "hardware" } else { "software" })
    };
    gpu::list_adapters().await.into_iter().map(describe).collect()
}
