//! From Hugging Face's tensor names to layers.

use crosspose_linalg::axpy;
use safetensors::SafeTensors;

use super::layers::{Block, HEAD_WIDTH, LayerNorm, Linear, WIDTH};

type Loaded<T> = Result<T, safetensors::SafeTensorError>;

/// Weights whose checksum has been verified, so their types and shapes are known.
pub(super) struct Checkpoint<'a>(pub SafeTensors<'a>);

impl Checkpoint<'_> {
    pub fn tensor(&self, name: &str) -> Loaded<Vec<f32>> {
        Ok(self.0.tensor(name)?.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    pub fn norm(&self, name: &str) -> Loaded<LayerNorm> {
        Ok(LayerNorm { weight: self.tensor(&format!("{name}.weight"))?, bias: self.tensor(&format!("{name}.bias"))? })
    }

    /// The named layers side by side as one, with each output multiplied by `scale` of its index.
    pub fn linear(&self, names: &[String], scale: impl Fn(usize) -> f32) -> Loaded<Linear> {
        let join = |kind| names.iter().map(|name| self.tensor(&format!("{name}.{kind}"))).collect::<Loaded<Vec<_>>>();
        Ok(Linear::new(join("weight")?.concat(), join("bias")?.concat(), scale))
    }

    pub fn block(&self, index: usize) -> Loaded<Block> {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let layer_scale1 = self.tensor(&name("layer_scale1.lambda1"))?;
        let layer_scale2 = self.tensor(&name("layer_scale2.lambda1"))?;
        Ok(Block {
            norm1: self.norm(&name("norm1"))?,
            query: self.linear(&[name("attention.attention.query")], |_| (HEAD_WIDTH as f32).sqrt().recip())?,
            key_value: self.linear(&[name("attention.attention.key"), name("attention.attention.value")], |_| 1.0)?,
            attention_output: self.linear(&[name("attention.output.dense")], |output| layer_scale1[output])?,
            norm2: self.norm(&name("norm2"))?,
            fc1: self.linear(&[name("mlp.fc1")], |_| 1.0)?,
            fc2: self.linear(&[name("mlp.fc2")], |output| layer_scale2[output])?,
        })
    }

    /// What each token starts from before its patch is added: the class token, and the positions of a `grid` x `grid`
    /// image, interpolated as PyTorch does.
    pub fn position_embeddings(&self, grid: usize) -> Loaded<Vec<f32>> {
        let mut tokens = self.tensor("embeddings.cls_token")?;
        let positions = self.tensor("embeddings.position_embeddings")?;
        let (class, stored) = positions.split_at(WIDTH);
        axpy(&mut tokens, 1.0, class);
        let stored_grid = (stored.len() / WIDTH).isqrt();
        for (x, y) in (0..grid * grid).map(|index| (index % grid, index / grid)) {
            let mut token = [0.0; WIDTH];
            for (row, down) in cubic_taps(y, grid, stored_grid) {
                for (column, across) in cubic_taps(x, grid, stored_grid) {
                    axpy(&mut token, down * across, &stored[(row * stored_grid + column) * WIDTH..]);
                }
            }
            tokens.extend(token);
        }
        Ok(tokens)
    }
}

/// The four source positions and weights of Keys's cubic, with PyTorch's constant and no antialiasing.
fn cubic_taps(index: usize, size: usize, source_size: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let centre = (index as f32 + 0.5) * source_size as f32 / size as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let position = centre.floor() + offset;
        let t = (position - centre).abs();
        let weight =
            if t <= 1.0 { ((A + 2.0) * t - (A + 3.0)) * t * t + 1.0 } else { A * (((t - 5.0) * t + 8.0) * t - 4.0) };
        ((position as usize).min(source_size - 1), weight)
    })
}
