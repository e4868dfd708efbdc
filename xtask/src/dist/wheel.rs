//! A Python wheel for this platform, which installs the binary as a script.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::release::{LICENSE, LICENSE_FILES, NAME, Release, SUMMARY, VERSION, write_executable};
use crate::error::Result;
use crate::workspace;

/// `uvx PACKAGE` runs the command that has the package's name.
const ALIAS: &str = r#"#!python
import os
import sys

binary: str = os.path.join(os.path.dirname(os.path.realpath(__file__)), "hostcheck")
os.execv(binary, [binary, *sys.argv[1:]])
"#;

pub fn build(release: &Release, dist: &Path) -> Result<PathBuf> {
    let stem = format!("{}-{VERSION}", NAME.replace('-', "_"));
    let (data, info) = (format!("{stem}.data"), format!("{stem}.dist-info"));
    let platforms = platforms(&release.binary)?;
    let folder = dist.join("wheel");

    let scripts = folder.join(&data).join("scripts");
    write_executable(&scripts, "hostcheck", &release.binary)?;
    write_executable(&scripts, NAME, ALIAS.as_bytes())?;
    workspace::copy(&LICENSE_FILES, &folder.join(&info).join("licenses"))?;
    fs::write(folder.join(&info).join("METADATA"), metadata()?)?;
    let tags: String = platforms.iter().map(|platform| format!("Tag: py3-none-{platform}\n")).collect();
    let description = format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\n{tags}");
    fs::write(folder.join(&info).join("WHEEL"), description)?;
    let record = record_of(&folder, &folder)? + &format!("{info}/RECORD,,\n");
    fs::write(folder.join(&info).join("RECORD"), record)?;

    let wheel = dist.join(format!("{stem}-py3-none-{}.whl", platforms.join(".")));
    let mut zip = Command::new("python3");
    workspace::run(zip.args(["-m", "zipfile", "--create"]).arg(&wheel).args([data, info]).current_dir(&folder))?;
    fs::remove_dir_all(folder)?;
    Ok(wheel)
}

fn metadata() -> Result<String> {
    let readme = fs::read_to_string(workspace::root().join("README.md"))?;
    let licenses = LICENSE_FILES.map(|file| format!("License-File: {file}\n")).concat();
    Ok(format!(
        "Metadata-Version: 2.4\nName: {NAME}\nVersion: {VERSION}\nSummary: {SUMMARY}\nLicense-Expression: {LICENSE}\n\
         {licenses}Description-Content-Type: text/markdown\n\n{readme}"
    ))
}

/// A line with the path, digest and size of each file below `folder`.
fn record_of(folder: &Path, root: &Path) -> Result<String> {
    let mut lines = String::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            lines += &record_of(&path, root)?;
            continue;
        }
        let content = fs::read(&path)?;
        let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&content));
        lines += &format!("{},sha256={digest},{}\n", path.strip_prefix(root)?.display(), content.len());
    }
    Ok(lines)
}

/// Only a binary that needs no C library may claim to run on any Linux.
fn platforms(binary: &[u8]) -> Result<Vec<String>> {
    Ok(match (OS, ARCH) {
        ("linux", _) if needs_loader(binary).ok_or("the binary is not a 64-bit ELF file")? => {
            vec![format!("linux_{ARCH}")]
        }
        ("linux", _) => vec![format!("manylinux_2_17_{ARCH}"), format!("musllinux_1_1_{ARCH}")],
        ("macos", "aarch64") => vec!["macosx_11_0_arm64".to_owned()],
        ("macos", _) => vec![format!("macosx_10_12_{ARCH}")],
        _ => return Err(format!("the wheel's tag for {OS} is not known").into()),
    })
}

/// Whether one of the program headers of a little-endian, 64-bit ELF file names a dynamic loader.
fn needs_loader(elf: &[u8]) -> Option<bool> {
    const HEADER_BYTES: usize = 56;
    const PT_INTERP: [u8; 4] = 3u32.to_le_bytes();
    elf.strip_prefix(b"\x7fELF\x02\x01")?;
    let offset = u64::from_le_bytes(*elf.get(32..)?.first_chunk()?);
    let count = u16::from_le_bytes(*elf.get(56..)?.first_chunk()?);
    let mut headers = elf.get(offset as usize..)?.chunks(HEADER_BYTES).take(count.into());
    Some(headers.any(|header| header.starts_with(&PT_INTERP)))
}
