//! Parsing redirections and here-documents.

use std::{cell::RefCell, mem, rc::Rc};

use bstr::ByteSlice;

use super::{
    HereDocument, Parser, Redirect, RedirectOperator, Source, Word, parser::Result, scan::Mode,
    split_reference,
};
use crate::text::{self, Bytes, show};

impl Parser<'_> {
    /// Reads a redirection, if one comes next.
    pub(super) fn redirect(&mut self) -> Result<Option<Redirect>> {
        self.skip_blanks();
        let start = self.at;
        let source = self.redirect_source();
        let token = self.operator().unwrap_or_default();
        let operator = match token {
            "<" => Some(RedirectOperator::Read),
            ">" => Some(RedirectOperator::Write),
            ">>" => Some(RedirectOperator::Append),
            ">|" => Some(RedirectOperator::Clobber),
            "<>" => Some(RedirectOperator::ReadWrite),
            "<&" => Some(RedirectOperator::DuplicateInput),
            ">&" => Some(RedirectOperator::DuplicateOutput),
            "&>" => Some(RedirectOperator::WriteBoth),
            "&>>" => Some(RedirectOperator::AppendBoth),
            "<<<" => Some(RedirectOperator::HereString),
            "<<" | "<<-" => None,
            _ => {
                self.at = start;
                return Ok(None);
            }
        };
        self.eat(token);
        let target = self.required_word(Mode::Plain)?;
        let operator = operator.unwrap_or_else(|| {
            let document = Rc::new(HereDocument {
                delimiter: remove_quotes(&target.text),
                is_quoted: target.text.find_byteset("'\"\\").is_some(),
                strips_tabs: token == "<<-",
                body: RefCell::default(),
            });
            self.pending_documents.push(document.clone());
            RedirectOperator::HereDocument(document)
        });
        Ok(Some(Redirect { source, operator, target }))
    }

    fn redirect_source(&mut self) -> Source {
        let rest = &self.text[self.at..];
        if !matches!(rest.first(), Some(b'0'..=b'9' | b'{')) {
            return Source::Default;
        }
        let (prefix, after) = rest.split_at(rest.find_byteset(" \t\n;&|()<>").unwrap_or(0));
        let source = match (prefix, text::digits(prefix)) {
            _ if !matches!(after.first(), Some(b'<' | b'>')) => return Source::Default,
            (_, Some(number)) if i32::try_from(number).is_ok() => Source::Number(number),
            ([b'{', name @ .., b'}'], _) if split_reference(name).is_some() => {
                Source::Variable(name.to_vec())
            }
            _ => return Source::Default,
        };
        self.at += prefix.len();
        source
    }

    /// Reads the bodies of the here-documents of the line that has just ended.
    pub(super) fn read_documents(&mut self) {
        for document in mem::take(&mut self.pending_documents) {
            let body = self.document_body(&document);
            document.body.replace(Word::new(body));
        }
    }

    fn document_body(&mut self, document: &HereDocument) -> Bytes {
        let first_line = self.line().saturating_sub(1);
        let mut body = Bytes::new();
        while self.byte(self.at).is_some() {
            while document.strips_tabs && self.byte(self.at) == Some(b'\t') {
                self.at += 1;
            }
            let start = self.at;
            let line = self.document_line(!document.is_quoted);
            match line.strip_prefix(&document.delimiter[..]) {
                Some([]) => return body,
                Some([b')', ..]) if self.is_in_substitution => {
                    self.at = start + document.delimiter.len();
                    break;
                }
                _ => body.extend(line.into_iter().chain([b'\n'])),
            }
        }
        self.warnings.push(format!(
            "warning: here-document at line {first_line} delimited by end-of-file (wanted `{}')",
            show(&document.delimiter)
        ));
        body
    }

    fn document_line(&mut self, joins_lines: bool) -> Bytes {
        let mut line = Bytes::new();
        let mut is_escaped = false;
        while let Some(byte) = self.byte(self.at) {
            self.at += 1;
            match byte {
                b'\n' if is_escaped => line.truncate(line.len() - 1),
                b'\n' => break,
                _ => line.push(byte),
            }
            is_escaped = joins_lines && byte == b'\\' && !is_escaped;
        }
        line
    }
}

fn remove_quotes(word: &[u8]) -> Bytes {
    let mut text = Bytes::new();
    let mut quote = None;
    let mut bytes = word.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'$', None) if matches!(bytes.peek(), Some(b'\'' | b'"')) => {}
            (b'\'' | b'"', None) => quote = Some(byte),
            (b'\\', None) => text.extend(bytes.next()),
            (b'\\', Some(b'"')) => {
                text.push(bytes.next_if(|next| b"$`\"\\".contains(next)).unwrap_or(byte));
            }
            _ if quote == Some(byte) => quote = None,
            _ => text.push(byte),
        }
    }
    text
}
