//! A redo log that lies in the gallery's own file, after the database.
//!
//! A change never overwrites a page that a reader or a crash could need. It appends the page's new contents as a
//! *frame*, then a table of all frames, and commits by writing that table's position into the header. A *checkpoint*
//! later copies each frame to its page, clears the position, and cuts the file back to the database.

use std::collections::BTreeMap;
use std::ops::Range;

use super::handle::Handle;
use super::{PAGE_SIZE, locks, offset_of};
use crate::FORMAT_VERSION;
use crate::error::{Problem, StoreResult};
use crate::state::{with_checksum, without_checksum};

/// "XPOS", as SQLite's application id.
pub(super) const APPLICATION_ID: u32 = 0x5850_4f53;

/// The fields of SQLite's header that are used here. All are big-endian.
const PAGE_SIZE_FIELD: Range<usize> = 16..18;
const PAGE_COUNT_FIELD: Range<usize> = 28..32;
const VERSION_FIELD: Range<usize> = 60..64;
const APPLICATION_FIELD: Range<usize> = 68..72;
/// SQLite reserves these bytes and never reads them. They hold the log's position.
pub(super) const POSITION_FIELD: Range<usize> = 72..80;

/// The start of the file.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct FileHeader([u8; POSITION_FIELD.end]);

impl FileHeader {
    /// Fails unless the file is a gallery of a format that can be read.
    pub fn read(handle: &Handle) -> StoreResult<Self> {
        let mut header = Self([0; _]);
        match handle.read_at(&mut header.0, 0) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => return Err(Problem::NotAGallery),
            read => read?,
        }
        let is_gallery = header.0.starts_with(b"SQLite format 3\0")
            && header.field(APPLICATION_FIELD) == u64::from(APPLICATION_ID)
            && header.version() >= 1;
        if is_gallery && header.version() > FORMAT_VERSION {
            return Err(Problem::NewerVersion(header.version()));
        }
        if !is_gallery || header.field(PAGE_SIZE_FIELD) != PAGE_SIZE as u64 || header.position() >> 40 != 0 {
            return Err(Problem::NotAGallery);
        }
        Ok(header)
    }

    fn field(&self, field: Range<usize>) -> u64 {
        self.0[field].iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn version(&self) -> i32 {
        self.field(VERSION_FIELD) as i32
    }

    /// The page at which the log's table starts, or 0 if there is no log.
    pub fn position(&self) -> u64 {
        self.field(POSITION_FIELD)
    }
}

/// Where the pages of one committed state are.
#[derive(Clone, Default)]
pub(super) struct Log {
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
        let position = header.position();
        if position == 0 {
            return Ok(Self { page_count: header.field(PAGE_COUNT_FIELD), ..Self::default() });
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
        Ok(Self { position, page_count: *page_count, frames })
    }

    /// Commits: writes the table after the frames and, once all of that is on the disk, its position.
    pub fn publish(&self, handle: &Handle) -> StoreResult<()> {
        // The table is its length in bytes, the page count, each page with its frame, and a checksum.
        let length = 8 * (3 + 2 * self.frames.len() as u64);
        let pairs = self.frames.iter().flat_map(|(&page, &frame)| [page, frame]);
        let words = [length, self.page_count].into_iter().chain(pairs);
        handle.write_at(&with_checksum(words.flat_map(u64::to_le_bytes).collect()), offset_of(self.position))?;
        handle.sync()?;
        // The same write raises the version, so an earlier release, which knows no log, refuses the file from then on.
        let mut header = FileHeader::read(handle)?;
        header.0[VERSION_FIELD].copy_from_slice(&FORMAT_VERSION.to_be_bytes());
        header.0[POSITION_FIELD].copy_from_slice(&self.position.to_be_bytes());
        handle.write_at(&header.0[VERSION_FIELD.start..], VERSION_FIELD.start as u64)?;
        Ok(handle.sync()?)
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
                contents[POSITION_FIELD].copy_from_slice(&self.position.to_be_bytes());
            }
            handle.write_at(&contents, offset_of(page))?;
        }
        handle.sync()?;
        handle.write_at(&0u64.to_be_bytes(), POSITION_FIELD.start as u64)?;
        handle.sync()?;
        self.position = 0;
        self.frames.clear();
        Ok(())
    }
}
