//! How transactions tell each other what they are doing.
//!
//! The locks belong to an open file and not to its process, so threads exclude each other, and other code may open and
//! close the gallery. One writer holds the writer's lock. Each reader marks the log that it reads by a shared lock that
//! nobody ever holds exclusively, so a reader never waits.

pub(super) use self::system::*;

#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
#[allow(unsafe_code, reason = "the standard library cannot lock a range of bytes")]
mod system {
    use std::io;
    use std::ops::Range;
    use std::os::fd::AsRawFd;

    use crate::file::handle::Handle;

    /// SQLite's own locks in the file: a connection passes the first to take a shared lock on all of the others.
    const SQLITE_PENDING: u64 = 0x4000_0000;
    const SQLITE_SHARED: u64 = SQLITE_PENDING + 2;
    /// The locks in a `-shm` file that keep SQLite from writing its log back, and from starting the log again.
    const SQLITE_WAL_READERS: Range<u64> = 123..125;

    const WRITER: u64 = SQLITE_PENDING + 512;
    /// A reader of the log at page `n` locks the byte `READERS.start + n`.
    const READERS: Range<u64> = WRITER + 1..1 << 62;

    fn byte(offset: u64) -> Range<u64> {
        offset..offset + 1
    }

    fn control(
        handle: &Handle,
        command: libc::c_int,
        kind: libc::c_short,
        bytes: Range<u64>,
    ) -> io::Result<libc::flock> {
        // SAFETY: all zeros is a valid `flock`.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = kind;
        lock.l_whence = libc::SEEK_SET as _;
        lock.l_start = bytes.start as _;
        lock.l_len = (bytes.end - bytes.start) as _;
        // SAFETY: the descriptor is open, and these commands take a pointer to a `flock`.
        match unsafe { libc::fcntl(handle.file().as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock),
        }
    }

    fn try_lock(handle: &Handle, kind: libc::c_short, bytes: Range<u64>) -> io::Result<bool> {
        match control(handle, libc::F_OFD_SETLK, kind, bytes) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
            locked => locked.map(|_| true),
        }
    }

    fn lock_shared(handle: &Handle, bytes: Range<u64>) -> io::Result<()> {
        loop {
            match control(handle, libc::F_OFD_SETLKW, libc::F_RDLCK as _, bytes.clone()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(drop),
            }
        }
    }

    fn is_locked(handle: &Handle, bytes: Range<u64>) -> io::Result<bool> {
        Ok(!bytes.is_empty()
            && control(handle, libc::F_OFD_GETLK, libc::F_WRLCK as _, bytes)?.l_type != libc::F_UNLCK as libc::c_short)
    }

    pub fn try_lock_writer(handle: &Handle) -> io::Result<bool> {
        try_lock(handle, libc::F_WRLCK as _, byte(WRITER))
    }

    /// Marks the handle as a reader of the log at this page, and of no other. Page 0 stands for no log.
    pub fn mark_reader(handle: &Handle, log: u64) -> io::Result<()> {
        try_lock(handle, libc::F_UNLCK as _, READERS)?;
        lock_shared(handle, byte(READERS.start + log))
    }

    /// Whether anybody reads through another log than the one at this page.
    pub fn has_other_readers(handle: &Handle, log: u64) -> io::Result<bool> {
        let own = READERS.start + log;
        Ok(is_locked(handle, READERS.start..own)? || is_locked(handle, own + 1..READERS.end)?)
    }

    /// Keeps out the release that wrote format 1, unless it has the file open.
    pub fn try_exclude_sqlite(handle: &Handle) -> io::Result<bool> {
        Ok(try_lock(handle, libc::F_WRLCK as _, byte(SQLITE_PENDING))?
            && try_lock(handle, libc::F_WRLCK as _, byte(SQLITE_SHARED + 1))?)
    }

    /// Keeps the release that wrote format 1 from changing the file itself. It may still append to its log.
    pub fn hold_back_sqlite(handle: &Handle, shm: Option<&Handle>) -> io::Result<()> {
        lock_shared(handle, byte(SQLITE_SHARED))?;
        shm.map_or(Ok(()), |shm| lock_shared(shm, SQLITE_WAL_READERS))
    }
}

/// Without locks on ranges, a writer has the whole file to itself, and readers wait for it.
#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
mod system {
    use std::fs::TryLockError;
    use std::io;

    use crate::file::handle::Handle;

    pub fn try_lock_writer(handle: &Handle) -> io::Result<bool> {
        match handle.file().try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn mark_reader(handle: &Handle, _: u64) -> io::Result<()> {
        handle.file().lock_shared()
    }

    pub fn has_other_readers(_: &Handle, _: u64) -> io::Result<bool> {
        Ok(false)
    }

    pub fn try_exclude_sqlite(_: &Handle) -> io::Result<bool> {
        Ok(true)
    }

    pub fn hold_back_sqlite(_: &Handle, _: Option<&Handle>) -> io::Result<()> {
        Ok(())
    }
}
