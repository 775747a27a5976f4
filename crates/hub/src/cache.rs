//! One repository's directory in the Hugging Face cache, which Python's clients share.
//!
//! `blobs/ETAG` holds a file's contents, `snapshots/COMMIT/FILE` links to it, `refs/REVISION` names a
//! commit, and `.no_exist/COMMIT/FILE` records that a commit has no such file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha1::Sha1;
use sha2::{Digest, Sha256};

/// No HTTP error page is larger, in bytes.
const MAX_ERROR_PAGE_SIZE: u64 = 4 << 20;

pub(crate) struct Cache {
    directory: PathBuf,
    lock_directory: PathBuf,
}

/// What the cache knows of one file of one commit.
#[derive(Debug, PartialEq)]
pub(crate) enum Entry {
    Present(PathBuf),
    Absent,
    Unknown,
}

impl Cache {
    pub(crate) fn new(root: &Path, repository_name: &str) -> Self {
        let name = format!("models--{}", repository_name.replace('/', "--"));
        Self { directory: root.join(&name), lock_directory: root.join(".locks").join(name) }
    }

    pub(crate) fn read_ref(&self, revision: &str) -> Option<String> {
        let commit = fs::read_to_string(self.directory.join("refs").join(revision)).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_commit_hash(commit))
    }

    pub(crate) fn write_ref(&self, revision: &str, commit: &str) -> io::Result<()> {
        if self.read_ref(revision).as_deref() == Some(commit) {
            return Ok(());
        }
        let path = self.directory.join("refs").join(revision);
        create_parent(&path).and_then(|()| fs::write(path, commit))
    }

    pub(crate) fn get_entry(&self, commit: &str, file: &str) -> Entry {
        match self.get_snapshot_path(commit, file) {
            path if path.is_file() => Entry::Present(path),
            _ if self.get_absence_path(commit, file).exists() => Entry::Absent,
            _ => Entry::Unknown,
        }
    }

    pub(crate) fn has_snapshot(&self, commit: &str) -> bool {
        self.get_snapshot_path(commit, "").is_dir()
    }

    pub(crate) fn record_absence(&self, commit: &str, file: &str) -> io::Result<()> {
        let path = self.get_absence_path(commit, file);
        create_parent(&path).and_then(|()| fs::write(path, ""))
    }

    /// Links `file` to the blob `etag`. Unless that blob exists with `size` bytes, `download` writes it.
    /// A process that finds another downloading the blob waits for it.
    pub(crate) fn store_file(
        &self,
        [commit, file, etag]: [&str; 3],
        size: Option<u64>,
        download: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let has_size = |path: &Path| {
            path.metadata().is_ok_and(|metadata| size.is_none_or(|size| size == metadata.len()))
        };
        let (blob, link) = (self.directory.join("blobs").join(etag), self.get_snapshot_path(commit, file));
        if has_size(&link) {
            return Ok(link);
        }
        let lock_path = self.lock_directory.join(format!("{etag}.lock"));
        [&blob, &link, &lock_path].into_iter().try_for_each(|path| create_parent(path))?;
        let lock = File::create(lock_path)?;
        // On a file system without locks, each process needs its own temporary file.
        let suffix = match lock.lock() {
            Ok(()) => "incomplete".into(),
            Err(_) => format!("{}.incomplete", std::process::id()),
        };
        if !has_size(&blob) {
            let temporary = blob.with_added_extension(suffix);
            download(&temporary)
                .and_then(|()| fs::rename(&temporary, &blob))
                .inspect_err(|_| drop(fs::remove_file(&temporary)))?;
        }
        if !has_size(&link) {
            fs::remove_file(&link).ok();
            #[cfg(unix)]
            std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), &link)?;
            #[cfg(not(unix))]
            fs::hard_link(&blob, &link)?;
        }
        Ok(link)
    }

    fn get_snapshot_path(&self, commit: &str, file: &str) -> PathBuf {
        self.directory.join("snapshots").join(commit).join(file)
    }

    fn get_absence_path(&self, commit: &str, file: &str) -> PathBuf {
        self.directory.join(".no_exist").join(commit).join(file)
    }
}

pub(crate) fn is_commit_hash(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a cached file is known not to be an error page, which other clients may have stored in its
/// place. A blob is named by its Git hash or, in LFS, by its SHA-256.
pub(crate) fn is_verified(link: &Path) -> bool {
    let verify = || -> io::Result<bool> {
        if link.metadata()?.len() > MAX_ERROR_PAGE_SIZE {
            return Ok(true);
        }
        let (blob, bytes) = (link.read_link()?, fs::read(link)?);
        let git_hash = Sha1::new_with_prefix(format!("blob {}\0", bytes.len())).chain_update(&bytes);
        Ok(blob.ends_with(hex::encode(git_hash.finalize()))
            || blob.ends_with(hex::encode(Sha256::digest(&bytes))))
    };
    verify().unwrap_or(false)
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
