//! Turns the text of a script into commands.

mod patterns;

use std::{collections::HashMap, path::PathBuf};

use toolcell_command::Error;

use super::{
    BAD_USAGE,
    options::{Fragment, Options},
    scanner::{Result, Scanner},
    script::{Action, Address, Command, RangeEnd, Script, Selector},
};

pub(super) fn parse(options: &Options) -> toolcell_command::Result<Script> {
    let fragments: Vec<&[u8]> = options.fragments.iter().map(|part| &part.text[..]).collect();
    let text = fragments.join(&b'\n');
    let mut parser = Parser {
        scanner: Scanner::new(&text),
        options,
        script: Script { quiet: text.starts_with(b"#n"), ..Script::default() },
        open_blocks: Vec::new(),
        labels: HashMap::new(),
        jumps: Vec::new(),
    };
    if let Err(message) = parser.commands() {
        let place = describe_position(&options.fragments, parser.scanner.position);
        return Err(Error::new(format!("{place}: {message}")).with_code(BAD_USAGE));
    }

    let Parser { mut script, mut labels, jumps, .. } = parser;
    labels.insert(b"", script.commands.len());
    for (index, label) in jumps {
        let Some(&found) = labels.get(label) else {
            let label = String::from_utf8_lossy(label);
            return Err(Error::new(format!("can't find label for jump to `{label}'")));
        };
        if let Action::Jump { target, .. } = &mut script.commands[index].action {
            *target = found;
        }
    }
    Ok(script)
}

fn describe_position(fragments: &[Fragment], mut position: usize) -> String {
    let mut expression = 0;
    for Fragment { text, file } in fragments {
        expression += usize::from(file.is_none());
        if position <= text.len() {
            let line = 1 + memchr::memchr_iter(b'\n', &text[..position.saturating_sub(1)]).count();
            return match file {
                Some(file) => format!("file {} line {line}", file.display()),
                None => format!("-e expression #{expression}, char {position}"),
            };
        }
        position -= text.len() + 1;
    }
    "the script".into()
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    options: &'a Options,
    script: Script,
    /// The index of each `{` that is not closed yet.
    open_blocks: Vec<usize>,
    labels: HashMap<&'a [u8], usize>,
    /// The index of each jump, and its label.
    jumps: Vec<(usize, &'a [u8])>,
}

impl Parser<'_> {
    fn commands(&mut self) -> Result<()> {
        loop {
            self.scanner.take_while(|byte| byte == b';' || byte.is_ascii_whitespace());
            if self.scanner.peek().is_none() {
                break;
            }
            self.command()?;
        }
        if self.open_blocks.is_empty() { Ok(()) } else { Err("unmatched `{'".into()) }
    }

    fn command(&mut self) -> Result<()> {
        let mut selector = self.selector()?;
        let negated = self.scanner.eat_after_blanks(b'!');
        self.scanner.skip_blanks();
        let letter = self.scanner.next().ok_or("missing command")?;
        let index = self.script.commands.len();
        match (&selector, letter) {
            (Selector::One(Address::Line(0)), b'r')
            | (Selector::Range(Address::Line(0), RangeEnd::At(Address::Matching(_))), _) => {}
            (Selector::One(Address::Line(0)) | Selector::Range(Address::Line(0), _), _) => {
                return Err("invalid usage of line address 0".into());
            }
            (Selector::Range(..), b'q' | b'Q') => {
                return Err("command only uses one address".into());
            }
            (Selector::One(_) | Selector::Range(..), b'#' | b':' | b'}') => {
                return Err(format!("`{}' doesn't want any addresses", char::from(letter)));
            }
            _ => {}
        }
        let action = match letter {
            b'#' => {
                self.scanner.rest_of_line();
                return Ok(());
            }
            b':' => {
                let label = self.scanner.label();
                if label.is_empty() {
                    return Err("\":\" lacks a label".into());
                }
                self.labels.insert(label, index);
                return Ok(());
            }
            b'}' => {
                let start = self.open_blocks.pop().ok_or("unexpected `}'")?;
                self.script.commands[start].action = Action::Block { end: index };
                return self.scanner.end_of_command();
            }
            b'v' => return check_version(self.scanner.label()),
            b'r' if matches!(selector, Selector::One(Address::Line(0))) => {
                selector = Selector::One(Address::Line(1));
                Action::InsertFile(self.file_name()?)
            }
            _ => self.action(letter, index)?,
        };
        self.script.commands.push(Command { selector, negated, action });
        Ok(())
    }

    fn action(&mut self, letter: u8, index: usize) -> Result<Action> {
        Ok(match letter {
            b'{' => {
                self.open_blocks.push(index);
                Action::Block { end: index }
            }
            b'b' | b't' | b'T' => {
                self.jumps.push((index, self.scanner.label()));
                Action::Jump { target: 0, if_replaced: (letter != b'b').then_some(letter == b't') }
            }
            b'a' => Action::Append(self.text()?),
            b'i' => Action::Insert(self.text()?),
            b'c' => Action::Change(self.text()?),
            b'e' => {
                self.check_sandbox()?;
                Action::Execute(self.scanner.text()?.trim_ascii_end().into())
            }
            b'r' => Action::AppendFile(self.file_name()?),
            b'R' => {
                let name = self.file_name()?;
                Action::AppendLine(index_of(&mut self.script.read_files, name))
            }
            b'w' | b'W' => Action::Write { file: self.written_file()?, first_line: letter == b'W' },
            b's' => Action::Substitute(Box::new(self.substitution()?)),
            _ => {
                let action = self.simple_action(letter)?;
                self.scanner.end_of_command()?;
                action
            }
        })
    }

    /// One that does not find its own end.
    fn simple_action(&mut self, letter: u8) -> Result<Action> {
        Ok(match letter {
            b'q' | b'Q' => Action::Quit {
                code: self.scanner.number().unwrap_or(0) as u8,
                print: letter == b'q',
            },
            b'l' => Action::List { width: self.scanner.number().map(|width| width as usize) },
            b'y' => self.translation()?,
            b'=' => Action::PrintLineNumber,
            b'F' => Action::PrintFileName,
            b'p' => Action::Print,
            b'P' => Action::PrintFirstLine,
            b'd' => Action::Delete,
            b'D' => Action::DeleteFirstLine,
            b'n' => Action::Next,
            b'N' => Action::AppendNext,
            b'g' => Action::Get,
            b'G' => Action::AppendFromHold,
            b'h' => Action::Hold,
            b'H' => Action::AppendToHold,
            b'x' => Action::Exchange,
            b'z' => Action::Clear,
            b'!' => return Err("multiple `!'s".into()),
            b'\n' | b';' => return Err("missing command".into()),
            _ => return Err(format!("unknown command: `{}'", letter.escape_ascii())),
        })
    }

    fn text(&mut self) -> Result<Vec<u8>> {
        self.scanner.skip_blanks();
        let mut end = 0;
        let ends_fragment = self.options.fragments.iter().any(|fragment| {
            end += fragment.text.len() + 1;
            self.scanner.position + 1 == end
        });
        if ends_fragment {
            return Err("expected \\ after `a', `c' or `i'".into());
        }
        self.scanner.text()
    }

    fn file_name(&mut self) -> Result<PathBuf> {
        self.check_sandbox()?;
        self.scanner.file_name()
    }

    fn written_file(&mut self) -> Result<usize> {
        let name = self.file_name()?;
        Ok(index_of(&mut self.script.written_files, name))
    }

    fn check_sandbox(&self) -> Result<()> {
        if self.options.sandbox {
            return Err("e/r/w commands disabled in sandbox mode".into());
        }
        Ok(())
    }
}

fn check_version(version: &[u8]) -> Result<()> {
    let version = String::from_utf8_lossy(version);
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers > vec![4, 9] { Err("expected newer version of sed".into()) } else { Ok(()) }
}

/// The index of `name`, which is added if it is new.
fn index_of(names: &mut Vec<PathBuf>, name: PathBuf) -> usize {
    names.iter().position(|known| *known == name).unwrap_or_else(|| {
        names.push(name);
        names.len() - 1
    })
}
