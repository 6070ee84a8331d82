//! Memory for activations and weights.

use std::ops::{Deref, DerefMut};

/// The number of f32 values in a cache line, and in the widest vector register.
pub const LINE: usize = 16;

/// Values that start on a cache line.
pub struct Buffer {
    storage: Vec<f32>,
    length: usize,
}

impl Buffer {
    pub fn zeros(length: usize) -> Self {
        Self { storage: vec![0.0; length + LINE], length }
    }

    fn capacity(&self) -> usize {
        self.storage.len() - LINE
    }

    #[inline]
    fn start(&self) -> usize {
        (self.storage.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % LINE
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start()..][..self.length]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        let start = self.start();
        &mut self.storage[start..][..self.length]
    }
}

/// Buffers that wait to be used again. Fresh pages from the system would cost as much as the arithmetic done in them.
#[derive(Default)]
pub struct Arena(Vec<Buffer>);

impl Arena {
    /// A buffer of this length, with whatever values it last held.
    pub fn take(&mut self, length: usize) -> Buffer {
        match self.0.iter().position(|buffer| buffer.capacity() >= length) {
            Some(smallest) => Buffer { length, ..self.0.remove(smallest) },
            None => {
                // The largest makes way, so that growing inputs do not pile buffers up.
                self.0.pop();
                Buffer::zeros(length)
            }
        }
    }

    pub fn give_back(&mut self, buffer: Buffer) {
        let position = self.0.partition_point(|other| other.capacity() < buffer.capacity());
        self.0.insert(position, buffer);
    }
}
