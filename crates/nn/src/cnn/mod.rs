//! Convolutional networks in f32, with each pixel's channels together in memory.
//!
//! This covers the layers of face detectors, face embedders and ResNets. A layer shares its rows among the threads of
//! the current rayon pool that are idle, and its result does not depend on their number.

mod buffer;
mod depthwise;
mod direct;
mod epilogue;
mod layer;
mod map;
mod product;
mod resample;
mod simd;
mod winograd;

use std::sync::{Mutex, PoisonError};

use self::buffer::Arena;
pub use self::depthwise::Depthwise;
pub use self::epilogue::Epilogue;
pub use self::layer::{Layer, Operator};
pub use self::map::{Channels, FeatureMap, Window};
pub use self::resample::Resample;
#[cfg(test)]
pub use self::simd::for_each_instruction_set;

/// Layers in the order that they run.
pub struct Cnn {
    image_channels: Channels,
    layers: Vec<Layer>,
    /// The numbers of the maps that the caller wants.
    outputs: Vec<usize>,
    /// For each map, the last layer that reads it, unless it is an output.
    last_readers: Vec<Option<usize>>,
    /// An arena for each of the runs that have been under way at once.
    arenas: Mutex<Vec<Arena>>,
}

impl Cnn {
    pub fn new(image_channels: Channels, layers: Vec<Layer>, outputs: Vec<usize>) -> Self {
        let mut last_readers = vec![None; layers.len() + 1];
        for (index, layer) in layers.iter().enumerate() {
            for &input in layer.inputs.iter().filter(|input| !outputs.contains(input)) {
                last_readers[input] = Some(index);
            }
        }
        Self { image_channels, layers, outputs, last_readers, arenas: Mutex::default() }
    }

    /// Runs the layers on an image whose rows `write_row` supplies, and has `read` take what it needs from the output
    /// maps. There is no result if the image's size does not suit the layers.
    pub fn run<T: Send>(
        &self,
        size: [usize; 2],
        write_row: &(dyn Fn(usize, &mut [f32]) + Sync),
        read: impl FnOnce(&[&FeatureMap]) -> T + Send,
    ) -> Option<T> {
        let arenas = || self.arenas.lock().unwrap_or_else(PoisonError::into_inner);
        let mut arena = arenas().pop().unwrap_or_default();
        // Entering the pool once spares each layer the wait for a thread to wake.
        let result = rayon::scope(|_| {
            let mut image = FeatureMap::new(size, self.image_channels, &mut arena);
            image.fill_bands_of(1, |rows, out| write_row(rows.start, out));
            let maps = self.forward(image, &mut arena)?;
            let result = read(&select(&maps, &self.outputs));
            maps.into_iter().flatten().for_each(|map| arena.give_back(map.values));
            Some(result)
        });
        arenas().push(arena);
        result
    }

    /// Every map by its number, but for those that are no longer needed.
    fn forward(&self, image: FeatureMap, arena: &mut Arena) -> Option<Vec<Option<FeatureMap>>> {
        let mut maps = vec![Some(image)];
        for (index, layer) in self.layers.iter().enumerate() {
            let output = layer.apply(&select(&maps, &layer.inputs), arena)?;
            maps.push(Some(output));
            for &input in &layer.inputs {
                if let Some(map) = maps[input].take_if(|_| self.last_readers[input] == Some(index)) {
                    arena.give_back(map.values);
                }
            }
        }
        Some(maps)
    }
}

fn select<'a>(maps: &'a [Option<FeatureMap>], numbers: &[usize]) -> Vec<&'a FeatureMap> {
    numbers.iter().map(|&number| maps[number].as_ref().expect("a map is kept until its last reader")).collect()
}
