//! Printing commands in the layout of `declare -f`.

use std::{mem, rc::Rc};

use bstr::ByteSlice;

use super::{
    AndOr, CaseEnd, CaseItem, Command, Condition, HereDocument, Iteration, Kind, List, Redirect,
    RedirectOperator, Source, TimeFormat, Word,
};
use crate::text::{self, Bytes, decimal, join};

pub(crate) fn function_text(name: &[u8], body: &Command, is_posix: bool) -> Bytes {
    print(|printer| {
        printer.is_posix = is_posix;
        printer.function(name, body);
    })
}

/// The value of the environment variable that passes a function on.
pub(crate) fn exported_function_text(body: &Command) -> Bytes {
    let text = print(|printer| {
        printer.is_flat = true;
        printer.function(b"", body);
    });
    text.replacen(" () \n{ \n", "() { ", 1)
}

pub(crate) fn command_text(command: &Command) -> Bytes {
    print(|printer| printer.command(command))
}

pub(crate) fn and_or_text(and_or: &AndOr) -> Bytes {
    print(|printer| printer.and_or(and_or))
}

/// The text of a command without its body, as in `$BASH_COMMAND`.
pub(crate) fn heading(command: &Command) -> Bytes {
    match &command.kind {
        Kind::For(Iteration { name, words, .. }) => join!("for ", name, " in ", spaced(words, " ")),
        Kind::Select(Iteration { name, words, .. }) => {
            join!("select ", name, " in ", spaced(words, " "))
        }
        Kind::ArithmeticFor(expressions, _) => {
            join!("for ((", spaced(&expressions[..], "; "), "))")
        }
        Kind::Case(subject, _) => join!("case ", subject.text, " in "),
        _ => command_text(command),
    }
}

fn print(work: impl FnOnce(&mut Printer)) -> Bytes {
    let mut printer = Printer::default();
    work(&mut printer);
    printer.flush_documents();
    printer.text
}

fn spaced(words: &[Word], separator: &str) -> Bytes {
    bstr::join(separator, words.iter().map(|word| &word.text))
}

#[derive(Default)]
struct Printer {
    text: Bytes,
    depth: usize,
    /// The here-documents whose bodies follow the current line.
    documents: Vec<Rc<HereDocument>>,
    /// After a here-document, bash leaves out the next semicolon between two commands.
    omits_semicolon: bool,
    /// Every level is indented by the same one space.
    is_flat: bool,
    is_posix: bool,
}

impl Printer {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    /// Returns true if there were any.
    fn flush_documents(&mut self) -> bool {
        if self.documents.is_empty() {
            return false;
        }
        self.put("\n");
        for document in mem::take(&mut self.documents) {
            self.put(join!(document.body.borrow().text, document.delimiter, "\n"));
        }
        self.omits_semicolon = true;
        true
    }

    fn line(&mut self, text: &str) {
        self.flush_documents();
        let indentation = if self.is_flat { self.depth.min(1) } else { 4 * self.depth };
        self.put(join!("\n", " ".repeat(indentation), text));
    }

    /// Ends the last command of a list.
    fn semicolon(&mut self) {
        self.flush_documents();
        if !self.text.ends_with(b" &") && !self.text.ends_with(b"\n") {
            self.put(";");
        }
    }

    /// Prints the operator between two commands, and the here-documents of the first.
    fn connect(&mut self, operator: &str, space: &str) {
        self.put(operator);
        if self.flush_documents() {
            self.put(" ");
        }
        self.put(space);
    }

    /// Prints a list on lines of its own, one level deeper.
    fn block(&mut self, list: &List) {
        self.depth += 1;
        self.line("");
        self.list(list);
        self.depth -= 1;
    }

    fn closed_block(&mut self, list: &List, closer: &str) {
        self.block(list);
        self.semicolon();
        self.line(closer);
    }

    fn list(&mut self, list: &List) {
        for (index, and_or) in list.iter().enumerate() {
            if index > 0 && list[index - 1].is_background {
                self.connect(" &", " ");
            } else if index > 0 {
                if !self.flush_documents() && !mem::take(&mut self.omits_semicolon) {
                    self.put(";");
                }
                self.line("");
            }
            self.and_or(and_or);
            if index > 0 && !and_or.is_background {
                self.flush_documents();
            }
        }
        if list.last().is_some_and(|last| last.is_background) {
            self.put(" &");
        }
    }

    fn and_or(&mut self, and_or: &AndOr) {
        for (index, pipeline) in and_or.pipelines.iter().enumerate() {
            if index > 0 {
                self.connect(if pipeline.follows_or { " || " } else { " && " }, "");
            }
            self.put(match pipeline.time {
                Some(TimeFormat::Default) => "time ",
                Some(TimeFormat::Posix) => "time -p ",
                None => "",
            });
            self.put(if pipeline.is_negated { "! " } else { "" });
            for (index, command) in pipeline.commands.iter().enumerate() {
                if index > 0 {
                    self.connect(" |", " ");
                }
                self.command(command);
            }
            if (index > 0 || pipeline.commands.len() > 1) && !and_or.is_background {
                self.flush_documents();
            }
        }
    }

    fn function(&mut self, name: &[u8], body: &Command) {
        self.put(join!(name, " () "));
        self.line("");
        if let Kind::Group(_) = body.kind {
            return self.command(body);
        }
        self.put("{ ");
        self.depth += 1;
        self.line("");
        self.command(body);
        self.depth -= 1;
        self.line("}");
    }

    fn command(&mut self, command: &Command) {
        let start = self.text.len();
        match &command.kind {
            Kind::Simple(simple) => {
                let words = simple.assignments.iter().chain(&simple.words);
                self.put(bstr::join(" ", words.map(|word| &word.text)));
            }
            Kind::Group(list) => {
                self.put("{ ");
                self.block(list);
                self.line("}");
            }
            Kind::Subshell(list) => {
                self.put("( ");
                self.list(list);
                self.flush_documents();
                self.put(" )");
            }
            Kind::If(branches, otherwise) => self.if_command(branches, otherwise.as_ref()),
            Kind::While { is_until, condition, body } => {
                self.put(if *is_until { "until " } else { "while " });
                self.list(condition);
                self.semicolon();
                self.put(" do");
                self.closed_block(body, "done");
            }
            Kind::For(Iteration { body, .. })
            | Kind::Select(Iteration { body, .. })
            | Kind::ArithmeticFor(_, body) => {
                self.put(heading(command));
                self.put(if matches!(command.kind, Kind::ArithmeticFor(..)) { "" } else { ";" });
                self.line("do");
                self.closed_block(body, "done");
            }
            Kind::Case(_, items) => {
                self.put(heading(command));
                self.case_items(items);
            }
            Kind::Arithmetic(expression) => self.put(join!("((", expression.text, "))")),
            Kind::Conditional(condition) => {
                self.put(join!("[[ ", condition_text(condition), " ]]"))
            }
            Kind::Function { name, body } => {
                self.function(&join!(if self.is_posix { "" } else { "function " }, name), body);
                self.omits_semicolon = false;
            }
            Kind::Coprocess { name, body } => {
                // Bash prints the name before a simple command too, which would not parse again.
                let is_simple = matches!(body.kind, Kind::Simple(_));
                self.put(if is_simple { join!("coproc ") } else { join!("coproc ", name, " ") });
                self.command(body);
            }
        }
        for redirect in &command.redirects {
            self.put(if self.text.len() > start { " " } else { "" });
            self.redirect(redirect);
            self.omits_semicolon = false;
        }
    }

    /// An `elif` is printed as an `if` within the `else`.
    fn if_command(&mut self, branches: &[(List, List)], otherwise: Option<&List>) {
        for (index, (condition, body)) in branches.iter().enumerate() {
            if index > 0 {
                self.line("else");
                self.depth += 1;
                self.line("");
            }
            self.put("if ");
            self.list(condition);
            self.semicolon();
            self.put(" then");
            self.block(body);
            self.semicolon();
        }
        if let Some(otherwise) = otherwise {
            self.line("else");
            self.block(otherwise);
            self.semicolon();
        }
        for _ in 1..branches.len() {
            self.line("fi;");
            self.depth -= 1;
        }
        self.line("fi");
    }

    fn case_items(&mut self, items: &[CaseItem]) {
        self.depth += 1;
        for item in items {
            self.line("");
            self.put(join!(spaced(&item.patterns, " | "), ")"));
            if item.body.is_empty() {
                self.put("\n");
            } else {
                self.block(&item.body);
            }
            self.line(match item.end {
                CaseEnd::Stop => ";;",
                CaseEnd::FallThrough => ";&",
                CaseEnd::KeepTesting => ";;&",
            });
        }
        self.depth -= 1;
        self.line("esac");
    }

    fn redirect(&mut self, Redirect { source, operator, target }: &Redirect) {
        let symbol = match operator {
            RedirectOperator::Read => "< ",
            RedirectOperator::Write => "> ",
            RedirectOperator::Append => ">> ",
            RedirectOperator::Clobber => ">| ",
            RedirectOperator::ReadWrite => "<> ",
            RedirectOperator::DuplicateInput if target.text == b"-" => ">&",
            RedirectOperator::DuplicateInput => "<&",
            RedirectOperator::DuplicateOutput => ">&",
            RedirectOperator::WriteBoth => "&> ",
            RedirectOperator::AppendBoth => "&>> ",
            RedirectOperator::HereString => "<<< ",
            RedirectOperator::HereDocument(document) => {
                self.documents.push(document.clone());
                if document.strips_tabs { "<<-" } else { "<<" }
            }
        };
        let is_number = text::digits(&target.text).is_some() || target.text == b"-";
        let shows_number = symbol.ends_with('&') && is_number;
        match source {
            Source::Variable(name) => self.put(join!("{", name, "}")),
            Source::Number(number) if *number != operator.default_number() => {
                self.put(decimal(*number));
            }
            _ if shows_number => self.put(decimal(operator.default_number())),
            _ => {}
        }
        match operator {
            RedirectOperator::HereDocument(document) if document.is_quoted => {
                self.put(join!(symbol, text::quote::single(&document.delimiter)));
            }
            _ => self.put(join!(symbol, target.text)),
        }
    }
}

fn condition_text(condition: &Condition) -> Bytes {
    match condition {
        Condition::Unary(letter, operand) => join!("-", [*letter], " ", operand.text),
        Condition::Binary(test) => join!(test.0.text, " ", test.1, " ", test.2.text),
        Condition::Not(inner) => join!("! ", condition_text(inner)),
        Condition::Parenthesized(inner) => join!("( ", condition_text(inner), " )"),
        Condition::All(terms) => bstr::join(" && ", terms.iter().map(condition_text)),
        Condition::Any(terms) => bstr::join(" || ", terms.iter().map(condition_text)),
    }
}
