//! The start of the file: SQLite's header, whose reserved bytes say which commit is the latest and where its log is.

use std::ops::Range;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::PAGE_SIZE;
use super::handle::Handle;
use crate::FORMAT_VERSION;
use crate::error::{Problem, StoreResult};
use crate::progress::{SILENT, Step, wait_for};

/// "XPOS", as SQLite's application id.
pub(super) const APPLICATION_ID: u32 = 0x5850_4f53;

/// The fields that SQLite defines. All are big-endian.
const PAGE_SIZE_FIELD: Range<usize> = 16..18;
/// Two bytes that are 2 in WAL mode, and otherwise 1.
const JOURNAL_MODE_FIELD: Range<usize> = 18..20;
const PAGE_COUNT_FIELD: Range<usize> = 28..32;
const VERSION_FIELD: Range<usize> = 60..64;
const APPLICATION_FIELD: Range<usize> = 68..72;

/// SQLite never reads these bytes, and they are zero in format 1. They hold the next three fields.
const RESERVED: Range<usize> = 72..92;
const POSITION_FIELD: Range<usize> = 72..80;
const COMMIT_FIELD: Range<usize> = 80..88;
/// Covers the page count too, since a checkpoint cuts the file to that.
const CHECKSUM_FIELD: Range<usize> = 88..92;

/// A read that overlaps a write may see a part of it, so a wrong checksum is damage only if it lasts this long.
const TORN_READ: Duration = Duration::from_millis(200);

#[derive(Clone, PartialEq, Eq)]
pub(super) struct FileHeader([u8; RESERVED.end]);

impl FileHeader {
    /// Fails unless the file is a gallery of a format that can be read.
    pub fn read(handle: &Handle) -> StoreResult<Self> {
        let read_whole = || Ok(Some(Self::read_unchecked(handle)?).filter(Self::is_whole));
        wait_for(SILENT, Step::WaitingForWriter, TORN_READ, read_whole)?
            .ok_or_else(|| Problem::damaged("its header does not match its checksum"))
    }

    fn read_unchecked(handle: &Handle) -> StoreResult<Self> {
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
        if !is_gallery || header.field(PAGE_SIZE_FIELD) != PAGE_SIZE as u64 {
            return Err(Problem::NotAGallery);
        }
        Ok(header)
    }

    fn is_whole(&self) -> bool {
        match self.version() {
            1 => self.0[RESERVED].iter().all(|&byte| byte == 0),
            _ => self.0[CHECKSUM_FIELD] == checksum(&self.0),
        }
    }

    fn field(&self, field: Range<usize>) -> u64 {
        self.0[field].iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn version(&self) -> i32 {
        self.field(VERSION_FIELD) as i32
    }

    /// The number of pages in the database, unless there is a log.
    pub fn page_count(&self) -> u64 {
        self.field(PAGE_COUNT_FIELD)
    }

    /// The page at which the log's table starts, or 0 if there is no log.
    pub fn position(&self) -> u64 {
        self.field(POSITION_FIELD)
    }

    /// Drawn at random by the latest commit, so files with the same id hold the same gallery.
    pub fn commit_id(&self) -> u64 {
        self.field(COMMIT_FIELD)
    }

    /// Whether the header is still one that format 1 wrote. The first checkpoint ends that.
    pub fn is_in_wal_mode(&self) -> bool {
        self.0[JOURNAL_MODE_FIELD] == [2, 2]
    }

    /// Names a commit and its log in the file's header, with one write within one sector, and waits for the disk.
    pub fn write(handle: &Handle, commit_id: u64, position: u64) -> StoreResult<()> {
        let mut header = Self::read_unchecked(handle)?;
        set_commit(&mut header.0, commit_id, position);
        handle.write_at(&header.0[VERSION_FIELD.start..], VERSION_FIELD.start as u64)?;
        Ok(handle.sync()?)
    }
}

/// Names a commit and its log in the first page. It raises the version too, since format 1 knows no such log.
pub(super) fn set_commit(page: &mut [u8], commit_id: u64, position: u64) {
    page[VERSION_FIELD].copy_from_slice(&FORMAT_VERSION.to_be_bytes());
    page[POSITION_FIELD].copy_from_slice(&position.to_be_bytes());
    page[COMMIT_FIELD].copy_from_slice(&commit_id.to_be_bytes());
    let checksum = checksum(page);
    page[CHECKSUM_FIELD].copy_from_slice(&checksum);
}

/// Makes the first page that of a plain database, with no log of either kind, which is how SQLite must see it.
pub(super) fn hide_logs(page: &mut [u8]) {
    if page.len() >= RESERVED.end {
        page[JOURNAL_MODE_FIELD].fill(1);
        page[RESERVED].fill(0);
    }
}

fn checksum(page: &[u8]) -> [u8; 4] {
    let covered = [&page[PAGE_COUNT_FIELD], &page[POSITION_FIELD], &page[COMMIT_FIELD]].concat();
    (xxh3_64(&covered) as u32).to_be_bytes()
}
