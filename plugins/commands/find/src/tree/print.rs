//! Draws the hierarchy, and counts what is in it.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use toolcell_command::{Error, Result, Stdout};
use toolcell_os::{Descriptor, FileKind, Metadata, Open};

use super::{options::Options, read::Node};
use crate::{mode, time};

/// What stands before an entry, and what stands before the entries beneath it.
struct Branch {
    own: &'static str,
    beneath: &'static str,
}

const UTF8: [Branch; 2] =
    [Branch { own: "├── ", beneath: "│\u{A0}\u{A0} " }, Branch { own: "└── ", beneath: "    " }];
const ASCII: [Branch; 2] =
    [Branch { own: "|-- ", beneath: "|   " }, Branch { own: "`-- ", beneath: "    " }];

pub(super) struct Printer<'a> {
    options: &'a Options,
    output: Box<dyn Write>,
    directories: u64,
    files: u64,
}

impl<'a> Printer<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self> {
        let output: Box<dyn Write> = match &options.output {
            None => Box::new(Stdout),
            Some(path) => {
                let file = Descriptor::open(path, Open::write());
                Box::new(BufWriter::new(file.map_err(|error| Error::io(path.display(), &error))?))
            }
        };
        Ok(Self { options, output, directories: 0, files: 0 })
    }

    pub(super) fn root(&mut self, path: &Path, node: Option<&Node>) -> io::Result<()> {
        let mut name = path.as_os_str().as_encoded_bytes();
        while self.options.whole_paths && name.len() > 1 && name.ends_with(b"/") {
            name = &name[..name.len() - 1];
        }
        let Some(node) = node else {
            self.name(name, None)?;
            return writeln!(self.output, "  [error opening dir]");
        };
        self.details(&node.metadata)?;
        self.name(name, Some(node.metadata))?;
        // The real tree does not count a root in which it shows nothing.
        if !node.children.is_empty() || node.remark.is_some() {
            self.count(node);
        }
        self.rest(node, "")
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        if !self.options.no_report {
            let ending = if self.directories == 1 { "y" } else { "ies" };
            write!(self.output, "\n{} director{ending}", self.directories)?;
            if !self.options.only_directories {
                let ending = if self.files == 1 { "" } else { "s" };
                write!(self.output, ", {} file{ending}", self.files)?;
            }
            writeln!(self.output)?;
        }
        self.output.flush()
    }

    /// Ends the line of `node`, and prints its children.
    fn rest(&mut self, node: &Node, indent: &str) -> io::Result<()> {
        if let Some(remark) = &node.remark {
            write!(self.output, "  [{remark}]")?;
        }
        writeln!(self.output)?;
        let [middle, last] = if self.options.utf8_lines { &UTF8 } else { &ASCII };
        for (index, child) in node.children.iter().enumerate() {
            let branch = if index + 1 == node.children.len() { last } else { middle };
            if !self.options.no_indent {
                write!(self.output, "{indent}{}", branch.own)?;
            }
            self.entry(child)?;
            self.rest(child, &[indent, branch.beneath].concat())?;
        }
        Ok(())
    }

    fn entry(&mut self, node: &Node) -> io::Result<()> {
        self.count(node);
        self.details(&node.metadata)?;
        let path = node.path.as_os_str().as_encoded_bytes();
        let name = if self.options.whole_paths { path } else { node.name() };
        let Some(link) = &node.link else { return self.name(name, node.target) };
        self.name(name, None)?;
        write!(self.output, " -> ")?;
        self.name(link.as_os_str().as_encoded_bytes(), node.target)
    }

    fn count(&mut self, node: &Node) {
        if node.is_directory() {
            self.directories += 1;
        } else {
            self.files += 1;
        }
    }

    fn details(&mut self, metadata: &Metadata) -> io::Result<()> {
        let mut details = Vec::new();
        if self.options.shows_mode {
            details.push(mode::show(metadata));
        }
        if self.options.rounds_size {
            details.push(rounded(metadata.size));
        } else if self.options.shows_size {
            details.push(format!("{:11}", metadata.size));
        }
        if self.options.shows_time {
            details.push(time::brief(metadata.modified)?);
        }
        if details.is_empty() { Ok(()) } else { write!(self.output, "[{}]  ", details.join(" ")) }
    }

    /// With `-F`, the mark after the name is that for `metadata`.
    fn name(&mut self, name: &[u8], metadata: Option<Metadata>) -> io::Result<()> {
        let Options { raw_names, quotes_names, marks_kinds, only_directories, utf8, .. } =
            *self.options;
        let quote = if quotes_names { "\"" } else { "" };
        let mark = match metadata {
            _ if !marks_kinds => "",
            Some(Metadata { kind: FileKind::Directory, .. }) if !only_directories => "/",
            Some(Metadata { kind: FileKind::Symlink, .. }) => "@",
            Some(Metadata { kind: FileKind::Pipe, .. }) => "|",
            Some(Metadata { kind: FileKind::File, mode, .. }) if mode & 0o111 != 0 => "*",
            _ => "",
        };
        let shown =
            if raw_names { name.into() } else { escape(name, utf8, quotes_names).into_bytes() };
        self.output
            .write_all(&[quote.as_bytes(), &shown, quote.as_bytes(), mark.as_bytes()].concat())
    }
}

fn escape(name: &[u8], utf8: bool, is_quoted: bool) -> String {
    if utf8 && let Ok(name) = str::from_utf8(name) {
        let show = |one: char| {
            if one.is_control() { format!("\\{:03o}", u32::from(one)) } else { one.into() }
        };
        return name.chars().map(show).collect();
    }
    let show = |&byte: &u8| match byte {
        0x07..=0x0D => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 0x07)])),
        b'\\' => r"\\".into(),
        b'"' if is_quoted => "\\\"".into(),
        b' ' if !is_quoted => r"\ ".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    name.iter().map(show).collect()
}

fn rounded(mut size: u64) -> String {
    if size < 1 << 10 {
        return format!("{size:4}");
    }
    let mut unit = 0;
    while size >= 1 << 20 {
        size >>= 10;
        unit += 1;
    }
    let decimals = usize::from(size < 10 << 10);
    format!("{:3.decimals$}{}", size as f64 / 1024.0, char::from(b"KMGTPE"[unit]))
}
