//! Named tensors on the host, in single precision.

use std::collections::BTreeMap;

use burn::tensor::{bf16, f16};
use bytemuck::pod_collect_to_vec;
pub use safetensors::Dtype;
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use crate::Error;

/// Tensors by name.
pub type Arrays = BTreeMap<String, Array>;

/// A tensor, in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// Its dimensions.
    pub shape: Vec<usize>,
    /// Its elements.
    pub values: Vec<f32>,
}

impl Array {
    /// Converts little-endian elements. None for a type that no weight or token id has.
    pub fn from_bytes(dtype: Dtype, shape: &[usize], bytes: &[u8]) -> Option<Self> {
        fn convert<T: bytemuck::Pod>(bytes: &[u8], to_f32: fn(T) -> f32) -> Vec<f32> {
            bytes.chunks_exact(size_of::<T>()).map(|it| to_f32(bytemuck::pod_read_unaligned(it))).collect()
        }
        let values = match dtype {
            Dtype::F32 => pod_collect_to_vec(bytes),
            Dtype::F64 => convert(bytes, |it: f64| it as f32),
            Dtype::F16 => convert(bytes, f16::to_f32),
            Dtype::BF16 => convert(bytes, bf16::to_f32),
            Dtype::I64 => convert(bytes, |it: i64| it as f32),
            _ => return None,
        };
        Some(Self { shape: shape.into(), values })
    }

    /// The elements in one row; a vector is one row.
    pub fn row_length(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    /// The largest difference from `other`, element by element. NaN if either holds one.
    pub fn distance(&self, other: &Self) -> f32 {
        let differences = self.values.iter().zip(&other.values).map(|(a, b)| (a - b).abs());
        differences.max_by(f32::total_cmp).unwrap_or(0.0)
    }
}

/// Opens a safetensors file. `name` is for the error.
pub fn open<'a>(name: &str, bytes: &'a [u8]) -> Result<SafeTensors<'a>, Error> {
    let fault = |error| Error::Checkpoint(format!("{name} is truncated or is no safetensors file ({error})"));
    SafeTensors::deserialize(bytes).map_err(fault)
}

/// Every tensor of a safetensors file.
pub fn read(name: &str, bytes: &[u8]) -> Result<Arrays, Error> {
    let convert = |(tensor, view): (&str, TensorView)| {
        let array = Array::from_bytes(view.dtype(), view.shape(), view.data());
        Ok((tensor.to_owned(), array.ok_or_else(|| unsupported(tensor, view.dtype()))?))
    };
    open(name, bytes)?.iter().map(convert).collect()
}

/// The error for a tensor of a type that cannot be read.
pub fn unsupported(tensor: &str, dtype: impl std::fmt::Debug) -> Error {
    Error::Checkpoint(format!(
        "{tensor} has the type {dtype:?}; only f32, f16, bf16 and f64 weights are read"
    ))
}

/// A tensor as it is stored.
pub struct Encoded {
    /// Its name in the file.
    pub name: String,
    /// Its element type.
    pub dtype: Dtype,
    /// Its dimensions.
    pub shape: Vec<usize>,
    /// Its elements.
    pub bytes: Vec<u8>,
}

impl Encoded {
    /// `values` in single precision.
    pub fn single(name: String, shape: Vec<usize>, values: &[f32]) -> Self {
        Self { name, dtype: Dtype::F32, shape, bytes: pod_collect_to_vec(values) }
    }

    /// `values` in half precision.
    pub fn half(name: String, shape: Vec<usize>, values: &[f32]) -> Result<Self, Error> {
        let halves: Vec<f16> = values.iter().copied().map(f16::from_f32).collect();
        if halves.iter().any(|it| it.is_infinite()) {
            return Err(Error::Checkpoint(format!("{name} has a weight too large for f16")));
        }
        Ok(Self { name, dtype: Dtype::F16, shape, bytes: pod_collect_to_vec(&halves) })
    }
}

/// A safetensors file.
pub fn write(tensors: &[Encoded]) -> Vec<u8> {
    let views = tensors.iter().map(|it| {
        (&it.name, TensorView::new(it.dtype, it.shape.clone(), &it.bytes).expect("the bytes fit the shape"))
    });
    safetensors::serialize(views, None).expect("the views are valid")
}
