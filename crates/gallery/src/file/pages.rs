//! The database's pages as one transaction sees them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::handle::{Handle, file_id, hash_of};
use super::header::{FileHeader, hide_logs};
use super::log::Log;
use super::wal::{Wal, side_file};
use super::{PAGE_SIZE, locks, offset_of};
use crate::FORMAT_VERSION;
use crate::error::{Problem, StoreResult};
use crate::progress::{SILENT, Step, wait_for};
use crate::state::random_stamp;

/// After a commit, a writer waits for readers this long for each page by which the log lengthens the file, up to
/// [`LONGEST_WAIT`]. Without that, readers who always overlap would let the log grow for ever.
const WAIT_PER_PAGE: Duration = Duration::from_micros(100);
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// One committed state of a file, with a writer's changes to it.
pub(super) struct Pages {
    path: PathBuf,
    handle: Handle,
    pub version: i32,
    /// Tells this file from any other.
    pub file_id: u64,
    log: Log,
    /// In format 1, the log beside the file.
    wal: Option<Wal>,
    /// In format 1, the file that holds the locks on `wal`.
    shm: Option<Handle>,
    /// The number of pages in the database, with those that a writer has added.
    page_count: u64,
    draft: Option<Draft>,
}

/// What a writer has written so far.
struct Draft {
    /// The length that the file had at the start. No reader looks further, so later pages are written in place.
    original_length: u64,
    /// Holds the earlier pages until the commit, when it is known where the database ends.
    scratch: Handle,
    /// For each of those pages, its offset in `scratch`.
    offsets: BTreeMap<u64, u64>,
}

fn open(path: &Path, writable: bool) -> StoreResult<Handle> {
    // Opening a pipe would wait for ever.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Problem::NotAGallery);
    }
    Handle::open(path, writable).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Problem::Missing,
        _ if writable => Problem::Store(format!("it cannot be written to ({error})")),
        _ => error.into(),
    })
}

impl Pages {
    /// The present state, which stays as it is for as long as this lives.
    pub fn for_reading(path: &Path) -> StoreResult<Self> {
        loop {
            let handle = open(path, false)?;
            locks::mark_reader(&handle, 0)?;
            let header = FileHeader::read(&handle)?;
            if header.position() != 0 {
                locks::mark_reader(&handle, header.position())?;
            }
            let mut pages = Self::new(path, handle)?;
            let loaded = pages.load(&header);
            // A writer that came before the mark has not seen it, and may have moved what was just read.
            if FileHeader::read(&pages.handle)? == header {
                return loaded.map(|()| pages);
            }
        }
    }

    /// Takes the writer's lock, if it is free.
    pub fn try_lock(path: &Path) -> StoreResult<Option<Self>> {
        let handle = open(path, true)?;
        if !locks::try_lock_writer(&handle)? {
            return Ok(None);
        }
        if FileHeader::read(&handle)?.version() == 1 && !locks::try_exclude_sqlite(&handle)? {
            return Ok(None);
        }
        let header = FileHeader::read(&handle)?;
        let mut pages = Self::new(path, handle)?;
        pages.load(&header)?;
        Ok(Some(pages))
    }

    /// The pages of a new database, to be written in an empty file that nobody else knows of.
    pub fn for_creating(path: &Path) -> StoreResult<Self> {
        let mut pages = Self::new(path, open(path, true)?)?;
        pages.start_draft()?;
        Ok(pages)
    }

    fn new(path: &Path, handle: Handle) -> StoreResult<Self> {
        Ok(Self {
            path: path.into(),
            file_id: file_id(&handle.file().metadata()?),
            handle,
            version: FORMAT_VERSION,
            log: Log::default(),
            wal: None,
            shm: None,
            page_count: 0,
            draft: None,
        })
    }

    fn load(&mut self, header: &FileHeader) -> StoreResult<()> {
        self.version = header.version();
        if self.version == 1 {
            // An earlier release may have left this file so that only another user can open it.
            self.shm = Handle::open(&side_file(&self.path, "-shm")?, false).ok();
            locks::hold_back_sqlite(&self.handle, self.shm.as_ref())?;
            self.wal = Wal::read(&self.path)?;
        }
        self.log = Log::read(&self.handle, header)?;
        self.page_count = self.wal.as_ref().map_or(self.log.page_count, |wal| wal.page_count);
        if self.page_count == 0 || (self.wal.is_none() && self.handle.len()? < offset_of(self.page_count)) {
            return Err(Problem::damaged("it is cut short"));
        }
        Ok(())
    }

    /// Differs between any two galleries, and between any two states of one.
    pub fn contents_id(&self) -> StoreResult<u64> {
        if self.version > 1 {
            return Ok(self.log.commit_id);
        }
        let modified = self.handle.file().metadata()?.modified().ok();
        Ok(hash_of((self.file_id, modified, self.page_count, self.wal.as_ref().map(|wal| wal.checksum))))
    }

    /// Makes pages that hold the writer's lock writable.
    pub fn begin_change(&mut self) -> StoreResult<()> {
        self.checkpoint(Duration::ZERO)?;
        self.start_draft()?;
        // The pages of a log beside the file become part of the change.
        if let Some(wal) = self.wal.take() {
            let mut contents = vec![0; PAGE_SIZE];
            for (&page, &offset) in wal.offsets.range(..wal.page_count) {
                wal.handle.read_at(&mut contents, offset)?;
                self.write_page(page, &contents)?;
            }
        }
        Ok(())
    }

    fn start_draft(&mut self) -> StoreResult<()> {
        let scratch = Handle::temporary(self.path.parent().unwrap_or(&self.path))?;
        self.draft = Some(Draft { original_length: self.handle.len()?, scratch, offsets: BTreeMap::new() });
        Ok(())
    }

    /// The database's size in bytes.
    pub fn size(&self) -> u64 {
        offset_of(self.page_count)
    }

    /// Reads a page of the database, or a part of one.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> StoreResult<()> {
        let page = offset / PAGE_SIZE as u64;
        let (handle, start) = self.locate(page);
        handle.read_at(buffer, start + offset % PAGE_SIZE as u64)?;
        if offset == 0 {
            hide_logs(buffer);
        }
        Ok(())
    }

    /// The file that holds a page's latest contents, and their offset in it.
    fn locate(&self, page: u64) -> (&Handle, u64) {
        if let Some(draft) = &self.draft
            && let Some(&offset) = draft.offsets.get(&page)
        {
            return (&draft.scratch, offset);
        }
        if let Some(wal) = &self.wal
            && let Some(&offset) = wal.offsets.get(&page)
        {
            return (&wal.handle, offset);
        }
        (&self.handle, offset_of(self.log.frames.get(&page).copied().unwrap_or(page)))
    }

    /// Writes a page of the database, which grows to hold it.
    pub fn write_page(&mut self, page: u64, contents: &[u8]) -> StoreResult<()> {
        // A page that SQLite passes over must not keep an old frame, which may hold what is to be erased.
        while self.page_count < page {
            self.write_page(self.page_count, &[0; PAGE_SIZE])?;
        }
        let draft = self.draft.as_mut().ok_or_else(|| Problem::Store("a snapshot cannot be written to".into()))?;
        if offset_of(page) >= draft.original_length {
            self.handle.write_at(contents, offset_of(page))?;
        } else {
            let end = offset_of(draft.offsets.len() as u64);
            draft.scratch.write_at(contents, *draft.offsets.entry(page).or_insert(end))?;
        }
        self.page_count = self.page_count.max(page + 1);
        Ok(())
    }

    /// Makes what was written lasting and visible.
    pub fn commit(&mut self) -> StoreResult<()> {
        let Some(draft) = &self.draft else { return Ok(()) };
        if draft.original_length == 0 {
            self.draft = None;
            return FileHeader::write(&self.handle, random_stamp(), 0);
        }
        let log = self.append_frames(draft)?;
        if self.path.metadata().map(|found| file_id(&found)).ok() != Some(self.file_id) {
            return Err(Problem::Replaced);
        }
        if let Err(problem) = log.publish(&self.handle) {
            // Once the header may point at the new frames, they must stay.
            if !FileHeader::read(&self.handle).is_ok_and(|header| header.position() == self.log.position) {
                self.draft = None;
            }
            return Err(problem);
        }
        self.draft = None;
        self.log = log;
        self.version = FORMAT_VERSION;

        // The change stands whatever happens next, and the next writer takes up a checkpoint that fails.
        let excess = u32::try_from(self.log.position - self.page_count).unwrap_or(u32::MAX);
        let _ = self.checkpoint(LONGEST_WAIT.min(WAIT_PER_PAGE * excess));
        Ok(())
    }

    /// Appends a frame for each page that was changed, or whose frame the database has grown over.
    fn append_frames(&self, draft: &Draft) -> StoreResult<Log> {
        let overgrown = self
            .log
            .frames
            .iter()
            .filter(|&(page, &frame)| frame < self.page_count && !draft.offsets.contains_key(page));
        let mut log = Log {
            commit_id: random_stamp(),
            position: self.page_count.max(draft.original_length.div_ceil(PAGE_SIZE as u64)),
            page_count: self.page_count,
            frames: self.log.frames.clone(),
        };
        let mut contents = vec![0; PAGE_SIZE];
        for &page in draft.offsets.keys().chain(overgrown.map(|(page, _)| page)) {
            self.read(&mut contents, offset_of(page))?;
            self.handle.write_at(&contents, offset_of(log.position))?;
            log.frames.insert(page, log.position);
            log.position += 1;
        }
        Ok(log)
    }

    /// Tries a checkpoint for this long, and says whether the file is now the database alone.
    pub fn checkpoint(&mut self, timeout: Duration) -> StoreResult<bool> {
        if self.version == 1 {
            return Ok(true);
        }
        // The migration has taken in what the side files held.
        if FileHeader::read(&self.handle)?.is_in_wal_mode() {
            for suffix in ["-wal", "-shm"] {
                let _ = side_file(&self.path, suffix).and_then(std::fs::remove_file);
            }
        }
        let attempt = || Ok(self.log.try_checkpoint(&self.handle)?.then_some(()));
        Ok(wait_for(SILENT, Step::WaitingForReaders, timeout, attempt)?.is_some())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(draft) = &self.draft {
            // If this fails, the next checkpoint cuts off what was written.
            let _ = self.handle.file().set_len(draft.original_length);
        }
    }
}
