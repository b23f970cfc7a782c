//! Parsing compound commands.

use super::{
    CaseEnd, CaseItem, Command, Construct, Iteration, Kind, List, Parser, Word, parser::Result,
    scan::Mode,
};
use crate::text::Bytes;

impl Parser<'_> {
    /// Reads a compound command and its redirections, if one comes next.
    pub(super) fn compound_command(&mut self) -> Result<Option<Command>> {
        let Some(opener) = self.operator().or_else(|| self.reserved_word()) else {
            return Ok(None);
        };
        let line = self.line();
        let kind = match opener {
            "(" => match self.double_parentheses()? {
                Some(expression) => Kind::Arithmetic(Word::new(expression)),
                None => Kind::Subshell(self.enclosed_list("(", ")")?),
            },
            "{" => Kind::Group(self.enclosed_list("{", "}")?),
            "[[" => Kind::Conditional(
                self.conditional().map_err(|error| error.within(Construct::Conditional))?,
            ),
            "if" => self.if_command()?,
            "while" | "until" => {
                self.eat(opener);
                let condition = self.list()?;
                let body = self.enclosed_list("do", "done")?;
                Kind::While { is_until: opener == "until", condition, body }
            }
            "for" => self.for_command()?,
            "select" => {
                self.eat(opener);
                Kind::Select(self.iteration()?)
            }
            "case" => self.case_command()?,
            _ => return Ok(None),
        };
        let mut redirects = Vec::new();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Some(Command { kind, redirects, line }))
    }

    fn enclosed_list(&mut self, open: &str, close: &str) -> Result<List> {
        self.expect(open)?;
        let list = self.list()?;
        self.expect(close)?;
        Ok(list)
    }

    /// Reads `((…))`, unless the parentheses close apart, as those of two subshells do.
    fn double_parentheses(&mut self) -> Result<Option<Bytes>> {
        let start = self.at;
        if self.byte(start) == Some(b'(') && self.byte(start + 1) == Some(b'(') {
            self.at += 1;
            self.skip_matched()?;
            if self.byte(self.at) == Some(b')') {
                self.at += 1;
                return Ok(Some(self.text[start + 2..self.at - 2].to_vec()));
            }
        }
        self.at = start;
        Ok(None)
    }

    fn if_command(&mut self) -> Result<Kind> {
        let mut branches = Vec::new();
        while self.eat(if branches.is_empty() { "if" } else { "elif" }) {
            let condition = self.list()?;
            self.expect("then")?;
            branches.push((condition, self.list()?));
        }
        let otherwise = if self.eat("else") { Some(self.list()?) } else { None };
        self.expect("fi")?;
        Ok(Kind::If(branches, otherwise))
    }

    fn for_command(&mut self) -> Result<Kind> {
        self.eat("for");
        self.skip_blanks();
        let mut start = self.at + 2;
        if self.double_parentheses()?.is_none() {
            return Ok(Kind::For(self.iteration()?));
        }
        let end = self.at;
        let mut expressions = Vec::new();
        self.at = start;
        while self.at <= end - 2 {
            if self.at == end - 2 || self.text[self.at] == b';' {
                let text = self.text[start..self.at].trim_ascii_start();
                expressions.push(Word::new(if text.is_empty() { b"1" } else { text }.to_vec()));
                start = self.at + 1;
            }
            self.skip_construct()?;
        }
        self.at = end;
        let Ok(expressions) = expressions.try_into() else {
            return Err(self.error("syntax error: arithmetic expression required".into()));
        };
        self.eat(";");
        Ok(Kind::ArithmeticFor(expressions, self.loop_body()?))
    }

    fn iteration(&mut self) -> Result<Iteration> {
        let name = self.required_word(Mode::Plain)?.text;
        let mut words = vec![Word::new(b"\"$@\"".to_vec())];
        if !self.eat(";") {
            self.skip_newlines();
            self.expand_after_blank_alias();
            if self.eat("in") {
                words.clear();
                while let Some(word) = self.word(Mode::Plain)? {
                    words.push(word);
                }
                if !self.eat(";") {
                    self.expect("\n")?;
                }
            }
        }
        Ok(Iteration { name, words, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Result<List> {
        self.skip_newlines();
        if self.sees_word("{") {
            self.enclosed_list("{", "}")
        } else {
            self.enclosed_list("do", "done")
        }
    }

    fn case_command(&mut self) -> Result<Kind> {
        self.eat("case");
        let subject = self.required_word(Mode::Plain)?;
        self.skip_newlines();
        self.expect("in")?;
        let mut items = Vec::new();
        loop {
            self.skip_newlines();
            if self.eat("esac") {
                return Ok(Kind::Case(subject, items));
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.word(Mode::Plain)?.ok_or_else(|| self.unexpected())?);
            }
            self.expect(")")?;
            let body = self.optional_list()?;
            let end = if self.eat(";&") {
                CaseEnd::FallThrough
            } else if self.eat(";;&") {
                CaseEnd::KeepTesting
            } else if self.eat(";;") || self.sees_word("esac") {
                CaseEnd::Stop
            } else {
                return Err(self.unexpected());
            };
            items.push(CaseItem { patterns, body, end });
        }
    }
}
