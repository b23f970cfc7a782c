//! `tar`, which keeps modes, times and symlinks; and `zcat`.

use std::{
    io::{self, Read},
    time::Duration,
};

use bashkit::{FileType, Metadata, time::UNIX_EPOCH};
use globset::GlobMatcher;
use lexopt::prelude::*;
use tar::{Archive, Builder, EntryType, Header};

use super::{
    io::{Failure, Io, Outcome, about, join, wildcard},
    ls,
};

#[derive(Default)]
struct Options {
    /// `c`, `x` or `t`.
    action: Option<char>,
    /// `z` or `j`.
    compression: Option<char>,
    file: String,
    dir: String,
    verbose: bool,
    follow: bool,
    to_stdout: bool,
    strip: usize,
    excluded: Vec<GlobMatcher>,
    /// Each with the directory that it is relative to.
    names: Vec<(String, String)>,
}

fn parse(io: Io<'_>) -> Result<Options, Failure> {
    let mut words = io.args.to_vec();
    // In `tar czf a.tgz`, each letter is an option, and those with a value take the next words.
    if let Some(letters) = words.first().filter(|first| !first.starts_with('-')).cloned() {
        let mut rest = words.split_off(1).into_iter();
        let option = |letter| {
            [Some(format!("-{letter}")), "fC".contains(letter).then(|| rest.next()).flatten()]
        };
        words = letters.chars().flat_map(option).flatten().collect();
        words.extend(rest);
    }
    let mut parser = lexopt::Parser::from_args(words);
    let mut options = Options { file: "-".into(), dir: ".".into(), ..Options::default() };
    while let Some(option) = parser.next()? {
        match option {
            Short('c') | Long("create") => options.action = Some('c'),
            Short('x') | Long("extract") => options.action = Some('x'),
            Short('t') | Long("list") => options.action = Some('t'),
            Short('z') | Long("gzip") => options.compression = Some('z'),
            Short('j') | Long("bzip2") => options.compression = Some('j'),
            Short('f') | Long("file") => options.file = parser.value()?.string()?,
            Short('C') | Long("directory") => {
                options.dir = match parser.value()? {
                    dir if dir.is_empty() => return Err("-C needs a directory".into()),
                    dir => io.path(&options.dir).join(dir).to_string_lossy().into(),
                }
            }
            Short('v') | Long("verbose") => options.verbose = true,
            Short('h') | Long("dereference") => options.follow = true,
            Short('O') | Long("to-stdout") => options.to_stdout = true,
            Long("strip-components") => options.strip = parser.value()?.parse()?,
            Long("exclude") => options
                .excluded
                .push(wildcard(parser.value()?.string()?.trim_end_matches('/'), false)?),
            // Modes are always kept, owners never, and members may always be patterns.
            Short('p') | Long("preserve-permissions" | "no-same-owner" | "wildcards") => {}
            Value(name) => options.names.push((options.dir.clone(), name.string()?)),
            other => return Err(other.unexpected().into()),
        }
    }
    Ok(options)
}

fn broken(error: io::Error) -> String {
    format!("the archive can't be used: {error}")
}

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let options = parse(io)?;
    match options.action.ok_or("give one of -c, -x and -t")? {
        'c' => options.create(io).await,
        _ => options.unpack(io).await,
    }
}

pub(super) async fn zcat(io: Io<'_>) -> Outcome {
    for name in if io.args.is_empty() { vec!["-".into()] } else { io.args.to_vec() } {
        io.print(all(flate2::read::MultiGzDecoder::new(&*io.read(&name).await?))?).await?;
    }
    Ok(0)
}

fn all(mut reader: impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes).map_err(broken)
}

/// The path itself, and each directory above it.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

impl Options {
    fn excludes(&self, name: &str) -> bool {
        let tails = ancestors(name)
            .flat_map(|path| path.match_indices('/').map(|(at, _)| &path[at + 1..]).chain([path]));
        tails.into_iter().any(|tail| self.excluded.iter().any(|glob| glob.is_match(tail)))
    }

    async fn create(&self, io: Io<'_>) -> Outcome {
        if self.names.is_empty() {
            return Err("name what to put in the archive".into());
        }
        let (mut archive, mut pending, mut code) =
            (Builder::new(Vec::new()), Vec::from_iter(self.names.iter().rev().cloned()), 0);
        while let Some((dir, name)) = pending.pop() {
            let path = io.path(&dir).join(&name).to_string_lossy().into_owned();
            if self.excludes(&name) || io.path(&path) == io.path(&self.file) {
                continue;
            }
            match self.add(io, &mut archive, &path, name.trim_start_matches('/')).await {
                Ok(inside) => pending
                    .extend(inside.iter().rev().map(|inner| (dir.clone(), join(&name, inner)))),
                Err(Failure::Message(why)) => code = io.warn(why).await.map(|()| 2)?,
                Err(other) => return Err(other),
            }
        }
        let bytes = archive.into_inner().map_err(broken)?;
        let bytes = match self.compression {
            Some('z') => {
                all(flate2::read::GzEncoder::new(&*bytes, flate2::Compression::default()))?
            }
            Some(_) => all(bzip2::read::BzEncoder::new(&*bytes, bzip2::Compression::best()))?,
            None => bytes,
        };
        match self.file.as_str() {
            "-" => io.print(bytes).await?,
            file => io.fs.write_file(&io.path(file), &bytes).await.map_err(about(file))?,
        }
        Ok(code)
    }

    /// Returns the names in a directory.
    async fn add(
        &self,
        io: Io<'_>,
        archive: &mut Builder<Vec<u8>>,
        path: &str,
        name: &str,
    ) -> Result<Vec<String>, Failure> {
        let (meta, mut header) = (io.stat(path, self.follow).await?, Header::new_gnu());
        let (kind, name, bytes) = match meta.file_type {
            FileType::Directory => (EntryType::Directory, join(name, ""), Vec::new()),
            FileType::Symlink => (EntryType::Symlink, name.into(), Vec::new()),
            FileType::File | FileType::Fifo => {
                (EntryType::Regular, name.into(), io.read(path).await?)
            }
        };
        header.set_entry_type(kind);
        header.set_mode(meta.mode);
        header.set_size(bytes.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(meta.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
        let target = if kind.is_symlink() { Some(io.link_target(path).await?) } else { None };
        // The library would tidy a name such as `./a`, so the names go in as they are.
        let long = [
            Some(("path", name.as_bytes())),
            target.as_ref().map(|target| ("linkpath", target.as_bytes())),
        ];
        archive
            .append_pax_extensions(long.into_iter().flatten().filter(|(_, text)| text.len() > 100))
            .map_err(broken)?;
        let fields = header.as_old_mut();
        fields.name.iter_mut().zip(name.bytes()).for_each(|(field, byte)| *field = byte);
        fields
            .linkname
            .iter_mut()
            .zip(target.unwrap_or_default().bytes())
            .for_each(|(field, byte)| *field = byte);
        header.set_cksum();
        archive.append(&header, &*bytes).map_err(broken)?;
        if self.verbose {
            if self.file == "-" { &io.stderr } else { &io.stdout }
                .write_all(format!("{name}\n").as_bytes())
                .await?;
        }
        Ok(if kind.is_dir() {
            io.list(path).await?.into_iter().map(|entry| entry.name).collect()
        } else {
            Vec::new()
        })
    }

    async fn unpack(&self, io: Io<'_>) -> Outcome {
        let wanted: Vec<_> = self
            .names
            .iter()
            .map(|(_, name)| wildcard(name.trim_end_matches('/'), false))
            .collect::<Result<_, _>>()?;
        let (mut unseen, mut code) = (Vec::from_iter(0..wanted.len()), 0);
        if !io.stat(&self.dir, true).await?.file_type.is_dir() {
            return Err(format!("{}: Not a directory", self.dir).into());
        }
        for member in members(io.read(&self.file).await?)? {
            let is_named =
                |index: &usize| ancestors(&member.name).any(|path| wanted[*index].is_match(path));
            if self.excludes(&member.name)
                || !(wanted.is_empty() || (0..wanted.len()).any(|index| is_named(&index)))
            {
                continue;
            }
            unseen.retain(|index| !is_named(index));
            let Member { name, meta, .. } = &member;
            if self.action == Some('t') && self.verbose {
                let link =
                    member.target.iter().map(|target| format!(" -> {target}")).collect::<String>();
                io.print(format!(
                    "{} 0/0 {:>15} {} {name}{link}\n",
                    ls::mode(meta),
                    meta.size,
                    ls::time(meta.modified, "%F %R")?
                ))
                .await?;
            } else if self.action == Some('t') || (self.verbose && !self.to_stdout) {
                io.print(format!("{name}\n")).await?;
            }
            if self.action == Some('x') && self.to_stdout {
                io.print(&member.bytes).await?;
            } else if self.action == Some('x')
                && let Err(why) = self.extract(io, &member).await
            {
                code = io.warn(why).await.map(|()| 2)?;
            }
        }
        for index in unseen {
            code = io
                .warn(format!("{}: Not found in archive", self.names[index].1))
                .await
                .map(|()| 2)?;
        }
        Ok(code)
    }

    async fn extract(
        &self,
        io: Io<'_>,
        Member { name, meta, target, bytes }: &Member,
    ) -> Result<(), String> {
        let place = |name: &str| {
            let names =
                Vec::from_iter(name.split('/').filter(|name| !name.is_empty()).skip(self.strip));
            match names.contains(&"..") {
                true => Err(format!("{name}: Member name contains '..'")),
                false => Ok((!names.iter().all(|name| *name == "."))
                    .then(|| io.path(join(&self.dir, &names.join("/"))))),
            }
        };
        let Some(path) = place(name)? else { return Ok(()) };
        let linked = target
            .as_deref()
            .filter(|_| meta.file_type == FileType::File)
            .map(place)
            .transpose()?
            .flatten();
        let write = async {
            if meta.file_type.is_dir() {
                return io.fs.mkdir(&path, true).await;
            }
            io.fs.mkdir(path.parent().unwrap_or(&path), true).await?;
            if io.fs.lstat(&path).await.is_ok() {
                io.fs.remove(&path, false).await?;
            }
            match (linked, target) {
                // A hard link becomes a copy.
                (Some(linked), _) => io.fs.copy(&linked, &path).await?,
                (None, Some(target)) => return io.fs.symlink(target.as_ref(), &path).await,
                (None, None) => io.fs.write_file(&path, bytes).await?,
            }
            io.fs.set_modified_time(&path, meta.modified).await?;
            io.fs.chmod(&path, meta.mode).await
        };
        write.await.map_err(about(name))
    }
}

struct Member {
    name: String,
    meta: Metadata,
    target: Option<String>,
    bytes: Vec<u8>,
}

fn members(bytes: Vec<u8>) -> Result<Vec<Member>, String> {
    let reader: Box<dyn Read> = match *bytes {
        [0x1F, 0x8B, ..] => Box::new(flate2::read::MultiGzDecoder::new(&*bytes)),
        [b'B', b'Z', b'h', _, 0x31, ..] => Box::new(bzip2::read::MultiBzDecoder::new(&*bytes)),
        [0xFD, b'7', b'z', ..] | [0x28, 0xB5, 0x2F, ..] => {
            return Err("xz and zstd are not supported in this sandbox".into());
        }
        _ => Box::new(&*bytes),
    };
    let (mut archive, mut members) = (Archive::new(reader), Vec::new());
    for entry in archive.entries().map_err(broken)? {
        let entry = entry.map_err(broken)?;
        let (header, text) =
            (entry.header(), |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
        let file_type = match header.entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => FileType::Directory,
            EntryType::Symlink => FileType::Symlink,
            _ => FileType::File,
        };
        let modified =
            UNIX_EPOCH + Duration::from_secs(header.mtime().unwrap_or(0).min(u32::MAX.into()));
        let meta = Metadata {
            file_type,
            size: entry.size(),
            mode: header.mode().map_err(broken)?,
            modified,
            created: modified,
        };
        let (name, target) =
            (text(&entry.path_bytes()), entry.link_name_bytes().map(|target| text(&target)));
        members.push(Member { name, meta, target, bytes: all(entry)? });
    }
    Ok(members)
}
