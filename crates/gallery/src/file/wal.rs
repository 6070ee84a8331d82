//! Reading the write-ahead log that may lie beside a gallery of format 1, without writing to anything.
//!
//! The layout is that of section 4 of <https://sqlite.org/fileformat2.html>.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::PAGE_SIZE;
use super::handle::Handle;
use crate::error::StoreResult;

const HEADER_SIZE: usize = 32;
const FRAME_HEADER_SIZE: usize = 24;
/// The last bit says whether the checksums read big-endian words.
const MAGIC: u32 = 0x377f_0682;

/// The committed part of a `-wal` file.
pub(super) struct Wal {
    pub handle: Handle,
    /// The number of pages in the database after the last commit.
    pub page_count: u64,
    /// For each page that the log holds, the offset of its latest contents.
    pub offsets: BTreeMap<u64, u64>,
    /// The running checksum at the last commit, which covers all before it.
    pub checksum: [u32; 2],
}

/// The file with this suffix that SQLite keeps beside a database.
pub(super) fn side_file(database: &Path, suffix: &str) -> std::io::Result<PathBuf> {
    let mut name = database.canonicalize()?.into_os_string();
    name.push(suffix);
    Ok(name.into())
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[index])
}

fn extend_checksum([mut first, mut second]: [u32; 2], bytes: &[u8], big_endian: bool) -> [u32; 2] {
    let read = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    for &[even, odd] in bytes.as_chunks().0.as_chunks().0 {
        first = first.wrapping_add(read(even)).wrapping_add(second);
        second = second.wrapping_add(read(odd)).wrapping_add(first);
    }
    [first, second]
}

/// Fills the buffer, or says that the file ends too soon.
fn try_read(handle: &Handle, buffer: &mut [u8], offset: u64) -> StoreResult<bool> {
    match handle.read_at(buffer, offset) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        Err(error) => Err(error.into()),
    }
}

impl Wal {
    /// The log beside a database, if there is one that holds a commit.
    pub fn read(database: &Path) -> StoreResult<Option<Self>> {
        let Some(handle) = Handle::open_if_present(&side_file(database, "-wal")?)? else { return Ok(None) };
        let mut header = [0; HEADER_SIZE];
        if !try_read(&handle, &mut header, 0)? || word(&header, 0) & !1 != MAGIC {
            return Ok(None);
        }
        let big_endian = word(&header, 0) & 1 == 1;
        let salts = &header[16..24];
        let mut checksum = extend_checksum([0, 0], &header[..24], big_endian);

        let mut wal = Self { handle, page_count: 0, offsets: BTreeMap::new(), checksum };
        let mut uncommitted = BTreeMap::new();
        let mut frame = vec![0; FRAME_HEADER_SIZE + PAGE_SIZE];
        let mut offset = HEADER_SIZE as u64;
        while try_read(&wal.handle, &mut frame, offset)? {
            checksum = extend_checksum(checksum, &frame[..8], big_endian);
            checksum = extend_checksum(checksum, &frame[FRAME_HEADER_SIZE..], big_endian);
            let page_number = u64::from(word(&frame, 0));
            if page_number == 0 || frame[8..16] != *salts || checksum != [word(&frame, 4), word(&frame, 5)] {
                break;
            }
            uncommitted.insert(page_number - 1, offset + FRAME_HEADER_SIZE as u64);
            // Only the frame that ends a commit has the database's size.
            if word(&frame, 1) != 0 {
                wal.page_count = u64::from(word(&frame, 1));
                wal.checksum = checksum;
                wal.offsets.extend(std::mem::take(&mut uncommitted));
            }
            offset += frame.len() as u64;
        }
        Ok((wal.page_count > 0).then_some(wal))
    }
}
