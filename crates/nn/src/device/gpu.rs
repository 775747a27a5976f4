//! Adapter discovery and device initialisation on wgpu.

use burn::tensor::Device;

use super::{Adapter, Compute};
use crate::Error;

pub(super) async fn open_device() -> Result<Compute, Error> {
    // The runtime can be initialised only once in a process.
    static GPU: async_lock::OnceCell<Compute> = async_lock::OnceCell::new();
    let initialize = || async {
        let opened = Device::wgpu_options().init_with_setup_async().await;
        let (device, setup) = opened.map_err(|error| Error::NoAdapter(error.to_string()))?;
        Ok(Compute { device, name: describe_adapter(&setup.adapter).name })
    };
    GPU.get_or_try_init(initialize).await.cloned()
}

pub(super) async fn list_adapters() -> Vec<Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    instance.enumerate_adapters(wgpu::Backends::PRIMARY).await.iter().map(describe_adapter).collect()
}

fn describe_adapter(adapter: &wgpu::Adapter) -> Adapter {
    let info = adapter.get_info();
    // Browsers may withhold the name.
    let name = match info.name.as_str() {
        "" => info.backend.to_string(),
        name => format!("{}: {name}", info.backend),
    };
    Adapter { name, is_hardware: info.device_type != wgpu::DeviceType::Cpu }
}
