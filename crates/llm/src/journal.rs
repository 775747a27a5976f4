//! A file of JSON lines that is only ever added to, and that survives a kill.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// See the [module](self).
pub struct Journal {
    file: Mutex<File>,
    path: PathBuf,
}

fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// The entries, and the length of the lines that hold them. An unfinished last line is left out, but only
/// after a valid entry: that is the evidence that the file is a journal and the line an interrupted write.
fn parse_entries<T: DeserializeOwned>(file: &File) -> io::Result<(Vec<T>, u64)> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    let (mut entries, mut valid_length) = (Vec::new(), 0);
    for line_number in 1.. {
        line.clear();
        let byte_count = reader.read_until(b'\n', &mut line)?;
        let fail = |cause: String| {
            Err(io::Error::new(io::ErrorKind::InvalidData, format!("line {line_number}: {cause}")))
        };
        match serde_json::from_slice(&line) {
            _ if byte_count == 0 => break,
            Ok(entry) => entries.push(entry),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(error) if !error.is_eof() || line.ends_with(b"\n") => return fail(error.to_string()),
            Err(_) if entries.is_empty() => {
                return fail(
                    "the file holds only an unfinished JSON line; remove it or choose another file".into(),
                );
            }
            Err(_) => break,
        }
        valid_length += byte_count as u64;
    }
    Ok((entries, valid_length))
}

impl Journal {
    /// The entries of a journal.
    pub fn read<T: DeserializeOwned>(path: &Path) -> io::Result<Vec<T>> {
        File::open(path).and_then(|file| parse_entries(&file)).map(|(found, _)| found).map_err(at(path))
    }

    /// Opens a journal to add to, or makes it. Gives what it holds already.
    pub fn open<T: DeserializeOwned>(path: &Path) -> io::Result<(Self, Vec<T>)> {
        let open = || {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            // Some network file systems have no locks, and shards need none there.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(io::Error::other("another run is writing to it"));
            }
            let (found, length) = parse_entries(&file)?;
            File::options().write(true).open(path)?.set_len(length)?;
            // An editor may have dropped the last line's end.
            if length > 0 && last_byte(&file)? != b'\n' {
                file.write_all(b"\n")?;
            }
            Ok((Self { file: Mutex::new(file), path: path.into() }, found))
        };
        open().map_err(at(path))
    }

    /// Adds an entry.
    pub fn append(&self, entry: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        self.file
            .lock()
            .expect("nothing panics while it holds the lock")
            .write_all(&line)
            .map_err(at(&self.path))
    }
}

fn last_byte(mut file: &File) -> io::Result<u8> {
    let mut byte = [0];
    io::Seek::seek(&mut file, io::SeekFrom::End(-1))?;
    io::Read::read_exact(&mut file, &mut byte).map(|()| byte[0])
}
