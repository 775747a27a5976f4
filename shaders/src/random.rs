//! The counter-based generator that the kernels draw from.

/// Four random words that depend on `key` alone.
///
/// This is pcg4d, from Jarzynski and Olano, "Hash Functions for GPU Rendering" (2020).
pub fn random_words(key: [u32; 4]) -> [u32; 4] {
    let seeded = key.map(|word| word.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    mix(mix(seeded).map(|word| word ^ (word >> 16)))
}

fn mix([mut x, mut y, mut z, mut w]: [u32; 4]) -> [u32; 4] {
    x = x.wrapping_add(y.wrapping_mul(w));
    y = y.wrapping_add(z.wrapping_mul(x));
    z = z.wrapping_add(x.wrapping_mul(y));
    w = w.wrapping_add(y.wrapping_mul(z));
    [x, y, z, w]
}
