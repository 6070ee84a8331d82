//! The sizes past which input is refused before it is read.

use std::path::Path;

use sysinfo::System;

use crate::error::{Error, Result};

/// The most values in one array: 8 GiB of f32.
pub const MAX_VALUES: usize = 1 << 31;

/// The most values in one sample's features.
pub const MAX_WIDTH: usize = 1 << 20;

const MEGABYTE: u64 = 1_000_000;

/// Fails if one sample's `width` values are past the limit.
pub(crate) fn require_width(file: &Path, width: usize) -> Result<()> {
    if width > MAX_WIDTH {
        let problem = format!("each vector has {width} values, above the limit of {MAX_WIDTH}");
        return Err(Error::TooLarge { file: file.to_owned(), problem });
    }
    Ok(())
}

/// Fails if an array of this shape is past the limit, or there is no memory for `bytes_each` a value.
pub(crate) fn require_values(file: &Path, shape: &[usize], bytes_each: usize) -> Result<()> {
    let count = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size.max(1)));
    if count > MAX_VALUES {
        let problem = format!("it holds {count} values, above the limit of {MAX_VALUES}");
        return Err(Error::TooLarge { file: file.to_owned(), problem });
    }
    require_memory(file, count as u64 * bytes_each as u64)
}

/// Fails unless this process can have `bytes` more memory for the work on `file`.
///
/// The bounds are the machine's memory, its container's, and the process's address space.
pub fn require_memory(file: &Path, bytes: u64) -> Result<()> {
    if bytes < 100 * MEGABYTE {
        return Ok(());
    }
    // Memory that is reserved and never touched costs nothing.
    let can_reserve = |bytes: usize| {
        let mut reserved = Vec::<u8>::new();
        let outcome = reserved.try_reserve_exact(bytes);
        std::hint::black_box(&reserved);
        outcome.is_ok()
    };
    if total_memory().is_none_or(|total| bytes <= total) && usize::try_from(bytes).is_ok_and(can_reserve) {
        return Ok(());
    }
    let problem = format!(
        "this needs {} MB of memory, more than the process can have; use fewer samples or fewer features",
        bytes / MEGABYTE
    );
    Err(Error::TooLarge { file: file.to_owned(), problem })
}

/// The bytes of memory in this container or machine, if the system says.
fn total_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    (total > 0).then_some(total)
}
