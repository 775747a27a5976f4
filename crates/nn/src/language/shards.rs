//! A model's weights as safetensors files small enough for a browser, in f32, f16 or int8.
//!
//! A matrix that is too large for one file is cut by rows into `NAME@0`, `NAME@1` and so on. An int8
//! piece has one f32 scale for every 64 elements, in `PIECE@scale`. Vectors are always f32.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::arrays::{self, Array, Arrays, Dtype, Encoded};
use crate::Error;

const GROUP: usize = 64;
const SCALE: &str = "@scale";
/// Left in each file for its header.
const HEADER_BYTES: usize = 64 << 10;

/// How matrices are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Exactly.
    F32,
    /// In half precision.
    F16,
    /// In one byte each, with a scale for every 64.
    Int8,
}

impl Precision {
    fn bytes(self, elements: usize) -> usize {
        match self {
            Self::F32 => 4 * elements,
            Self::F16 => 2 * elements,
            Self::Int8 => elements + 4 * elements.div_ceil(GROUP),
        }
    }

    fn encode(self, name: String, shape: Vec<usize>, values: &[f32]) -> Result<Vec<Encoded>, Error> {
        Ok(match self {
            Self::F32 => vec![Encoded::single(name, shape, values)],
            Self::F16 => vec![Encoded::half(name, shape, values)?],
            Self::Int8 => {
                let peak =
                    |group: &[f32]| group.iter().fold(f32::MIN_POSITIVE, |peak, it| peak.max(it.abs()));
                let scales: Vec<f32> = values.chunks(GROUP).map(|group| peak(group) / 127.0).collect();
                let level = |(at, value): (usize, &f32)| (value / scales[at / GROUP]).round() as i8 as u8;
                let bytes = values.iter().enumerate().map(level).collect();
                let scales = Encoded::single(format!("{name}{SCALE}"), vec![scales.len()], &scales);
                vec![Encoded { name, dtype: Dtype::I8, shape, bytes }, scales]
            }
        })
    }
}

/// Whether a bundle's file is a shard.
pub fn is_shard(name: &str) -> bool {
    name.starts_with("weights-") && name.ends_with(".safetensors")
}

/// The named files that hold `arrays`, each of at most `shard_bytes`.
pub fn write(
    arrays: &Arrays,
    precision: Precision,
    shard_bytes: usize,
) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let room = shard_bytes.saturating_sub(HEADER_BYTES);
    let (mut files, mut shard, mut filled) = (Vec::new(), Vec::new(), 0);
    for (name, array) in arrays {
        let precision = if array.shape.len() == 2 { precision } else { Precision::F32 };
        let width = array.row_length();
        let rows = (room / precision.bytes(width)).max(1);
        for (index, values) in array.values.chunks(rows * width).enumerate() {
            let size = precision.bytes(values.len());
            if filled + size > room && !shard.is_empty() {
                files.push(arrays::write(&std::mem::take(&mut shard)));
                filled = 0;
            }
            filled += size;
            shard.extend(if values.len() == array.values.len() {
                precision.encode(name.clone(), array.shape.clone(), values)?
            } else {
                precision.encode(format!("{name}@{index}"), vec![values.len() / width, width], values)?
            });
        }
    }
    files.push(arrays::write(&shard));
    Ok((1..).map(|number| format!("weights-{number:05}.safetensors")).zip(files).collect())
}

/// The tensors in a bundle's shards, whole and in single precision.
pub fn read<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<Arrays, Error> {
    let files = files.into_iter().map(|(name, bytes)| arrays::open(name, bytes));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let mut pieces = BTreeMap::new();
    for file in &files {
        for (piece, view) in file.iter().filter(|(piece, _)| !piece.ends_with(SCALE)) {
            let numbered = piece.split_once('@').and_then(|(name, index)| Some((name, index.parse().ok()?)));
            pieces.insert(
                numbered.unwrap_or((piece, 0_usize)),
                (view, file.tensor(&format!("{piece}{SCALE}"))),
            );
        }
    }
    let mut arrays = Arrays::new();
    for ((name, _), (view, scales)) in pieces {
        let scales = scales.ok().and_then(|it| Array::from_bytes(it.dtype(), it.shape(), it.data()));
        let piece = match scales.filter(|_| view.dtype() == Dtype::I8) {
            Some(scales) => {
                let groups = view.data().chunks(GROUP).zip(scales.values);
                let values = groups
                    .flat_map(|(group, scale)| group.iter().map(move |&it| f32::from(it as i8) * scale));
                Array { shape: view.shape().into(), values: values.collect() }
            }
            None => Array::from_bytes(view.dtype(), view.shape(), view.data())
                .ok_or_else(|| arrays::unsupported(name, view.dtype()))?,
        };
        match arrays.get_mut(name) {
            Some(Array { shape, values }) if shape.len() == 2 && piece.shape.len() == 2 => {
                shape[0] += piece.shape[0];
                values.extend(piece.values);
            }
            _ => drop(arrays.insert(name.into(), piece)),
        }
    }
    Ok(arrays)
}
