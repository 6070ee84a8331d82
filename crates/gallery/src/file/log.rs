//! A redo log that lies in the gallery's own file, after the database.
//!
//! A change never overwrites a page that a reader or a crash could need. It appends the page's new contents as a
//! *frame*, then a table of all frames, and commits by writing that table's position into the header. A *checkpoint*
//! later copies each frame to its page, clears the position, and cuts the file back to the database.

use std::collections::BTreeMap;

use super::handle::Handle;
use super::header::{FileHeader, set_commit};
use super::{PAGE_SIZE, locks, offset_of};
use crate::error::{Problem, StoreResult};
use crate::state::{with_checksum, without_checksum};

/// Where the pages of one committed state are.
#[derive(Default)]
pub(super) struct Log {
    /// As in [`FileHeader::commit_id`].
    pub commit_id: u64,
    /// The page of the file at which the table starts, or 0 if there is no log.
    pub position: u64,
    /// The number of pages in the database.
    pub page_count: u64,
    /// For each page of the database that is out of date, the page of the file that holds its frame. Every frame lies
    /// after the database, so a checkpoint overwrites none.
    pub frames: BTreeMap<u64, u64>,
}

impl Log {
    pub fn read(handle: &Handle, header: &FileHeader) -> StoreResult<Self> {
        let commit_id = header.commit_id();
        let position = header.position();
        if position == 0 {
            return Ok(Self { commit_id, page_count: header.page_count(), ..Self::default() });
        }
        let damaged = || Problem::damaged("its log does not match its checksum");
        let mut length = [0; 8];
        handle.read_at(&mut length, offset_of(position))?;
        let length = u64::from_le_bytes(length);
        if length > handle.len()? {
            return Err(damaged());
        }
        let mut table = vec![0; length as usize];
        handle.read_at(&mut table, offset_of(position))?;
        let words = without_checksum(&table).ok_or_else(damaged)?.as_chunks().0;
        let words: Vec<u64> = words.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
        let [_length, page_count, pairs @ ..] = words.as_slice() else { return Err(damaged()) };
        let frames = pairs.as_chunks().0.iter().map(|&[page, frame]| (page, frame)).collect();
        Ok(Self { commit_id, position, page_count: *page_count, frames })
    }

    /// Commits: writes the table after the frames and, once all of that is on the disk, its position.
    pub fn publish(&self, handle: &Handle) -> StoreResult<()> {
        // The table is its length in bytes, the page count, each page with its frame, and a checksum.
        let length = 8 * (3 + 2 * self.frames.len() as u64);
        let pairs = self.frames.iter().flat_map(|(&page, &frame)| [page, frame]);
        let words = [length, self.page_count].into_iter().chain(pairs);
        handle.write_at(&with_checksum(words.flat_map(u64::to_le_bytes).collect()), offset_of(self.position))?;
        handle.sync()?;
        FileHeader::write(handle, self.commit_id, self.position)
    }

    /// Does as much of a checkpoint as the present readers allow, and says whether the file is now the database alone.
    /// The handle must hold the writer's lock.
    pub fn try_checkpoint(&mut self, handle: &Handle) -> StoreResult<bool> {
        if self.position != 0 {
            // Readers of this log take these pages from their frames, so only earlier readers are in the way.
            if locks::has_other_readers(handle, self.position)? {
                return Ok(false);
            }
            self.write_back(handle)?;
        }
        if handle.len()? > offset_of(self.page_count) {
            if locks::has_other_readers(handle, 0)? {
                return Ok(false);
            }
            handle.file().set_len(offset_of(self.page_count))?;
        }
        Ok(true)
    }

    fn write_back(&mut self, handle: &Handle) -> StoreResult<()> {
        let mut contents = vec![0; PAGE_SIZE];
        for (&page, &frame) in &self.frames {
            handle.read_at(&mut contents, offset_of(frame))?;
            if page == 0 {
                set_commit(&mut contents, self.commit_id, self.position);
            }
            handle.write_at(&contents, offset_of(page))?;
        }
        handle.sync()?;
        FileHeader::write(handle, self.commit_id, 0)?;
        self.position = 0;
        self.frames.clear();
        Ok(())
    }
}
