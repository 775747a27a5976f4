//! Generalised advantage estimation (Schulman et al., 2016).

/// `A_t = sum_l (gamma lambda)^l delta_{t+l}`, where `delta_t = r_t + gamma V_{t+1} - V_t`. The value
/// after the last step is 0.
pub(super) fn advantages(rewards: &[f32], values: &[f32], gamma: f32, lambda: f32) -> Vec<f32> {
    let (mut advantages, mut later, mut next_value) = (vec![0.0; rewards.len()], 0.0, 0.0);
    for step in (0..rewards.len()).rev() {
        later = rewards[step] + gamma * next_value - values[step] + gamma * lambda * later;
        (advantages[step], next_value) = (later, values[step]);
    }
    advantages
}
