//! Defining and calling functions, and running the files that `source` names.

use std::{collections::VecDeque, mem, rc::Rc};

use bstr::ByteSlice;

use super::{Launch, Origin};
use crate::{
    state::{Arguments, Flag, Frame, Function, Input, ScopeKind, Shell, attribute, traps},
    syntax::{Command, Parser},
    text::{self, Bytes, Text, join, show},
    unwind::{Result, Unwind, error},
};

/// The `DEBUG`, `ERR` and `RETURN` traps that a call does not inherit.
type HiddenTraps = Vec<(u8, Text)>;

impl Shell {
    #[inline(never)]
    pub(super) fn define_function(
        &mut self,
        name: &[u8],
        body: &Rc<Command>,
        line: u32,
    ) -> Result<u8> {
        if self.is(Flag::Posix) && text::name(name).is_none() {
            self.warn(&format_args!("`{}': not a valid identifier", show(name)));
            return Err(Unwind::Exit(2));
        }
        if name.find_byteset("$`'\"\\").is_some() {
            return Err(error!("`{}': not a valid identifier", show(name)));
        }
        if self.is(Flag::Posix) && crate::builtins::find(name).is_some_and(|own| own.is_special) {
            self.warn(&format_args!("`{}': is a special builtin", show(name)));
            return Err(Unwind::Exit(2));
        }
        let mut attributes = self.functions.get(name).map_or(0, |function| function.attributes);
        if attributes & attribute::READONLY != 0 {
            return Err(error!("{}: readonly function", show(name)));
        }
        if self.is(Flag::Allexport) {
            attributes |= attribute::EXPORTED;
        }
        let source = match self.frames.last() {
            Some(frame) => frame.source.clone(),
            None if self.input == Input::Stdin => join!("main").into(),
            None => join!("environment").into(),
        };
        let function = Function { body: body.clone(), source, line, attributes };
        Rc::make_mut(&mut self.functions).insert(name.to_vec(), function);
        Ok(0)
    }

    /// The first argument is the function's name.
    pub(super) fn call(&mut self, function: &Function, arguments: Vec<Bytes>) -> Result<u8> {
        let mut arguments = arguments.into_iter().map(Text::new);
        let name = arguments.next().unwrap_or_default();
        self.check_function_depth(&name)?;
        let arguments = Rc::new(arguments.collect());
        let noted_calls = self.call_arguments.len();
        if self.is(Flag::Extdebug) {
            self.note_arguments(Rc::clone(&arguments));
        }
        let positional = mem::replace(&mut self.positional, arguments);
        let loop_depth = mem::take(&mut self.loop_depth);
        let getopts_offset = self.getopts_offset;
        let is_traced = function.attributes & attribute::TRACED != 0 || self.is(Flag::Functrace);
        let hidden = self.hide_traps(&[
            (traps::DEBUG, is_traced),
            (traps::RETURN, is_traced),
            (traps::ERR, self.is(Flag::Errtrace)),
        ]);
        self.push_frame(name, function.source.clone(), true);
        self.variables.push(ScopeKind::Function);

        self.line = function.body.line;
        let result = self
            .run_trap(traps::DEBUG)
            .and_then(|_| self.run_command(&function.body, Launch::Return));
        let result = self.leave_frame(result);

        let scope = self.variables.pop();
        if scope.has("OPTIND") {
            self.getopts_offset = getopts_offset;
        }
        if let Some(options) = scope.saved_options {
            self.options = options;
        }
        self.pop_frame();
        self.reveal_traps(hidden);
        self.loop_depth = loop_depth;
        self.positional = positional;
        self.call_arguments.truncate(noted_calls);
        result
    }

    /// Adds to `$BASH_ARGV`, which starts with the script's own arguments.
    fn note_arguments(&mut self, arguments: Arguments) {
        if self.call_arguments.is_empty() && !self.is_in_function() {
            self.call_arguments.push(self.positional.clone());
        }
        self.call_arguments.push(arguments);
    }

    fn check_function_depth(&self, name: &[u8]) -> Result<()> {
        if let Some(limit @ 1..) = self.scalar("FUNCNEST").and_then(|limit| text::digits(&limit))
            && self.frames.iter().filter(|frame| frame.is_function).count() >= limit as usize
        {
            return Err(error!(
                "{}: maximum function nesting level exceeded ({limit})",
                show(name)
            ));
        }
        Ok(())
    }

    /// Runs `script`, which is the text of the file at `path`.
    pub(crate) fn source(&mut self, path: &[u8], script: &[u8], arguments: &[Bytes]) -> Result<u8> {
        let given: Arguments = Rc::new(arguments.iter().cloned().map(Text::new).collect());
        let noted_calls = self.call_arguments.len();
        if given.is_empty() {
            self.note_arguments(Rc::new([path.to_vec().into()].into()));
        } else if self.is(Flag::Extdebug) {
            self.note_arguments(given.clone());
        }
        let outer = (!given.is_empty()).then(|| mem::replace(&mut self.positional, given));
        let hidden = self.hide_traps(&[(traps::DEBUG, self.is(Flag::Functrace))]);
        self.push_frame(join!("source").into(), path.to_vec().into(), false);
        self.trace_depth += 1;
        let result =
            self.run_script(&mut Parser::new(&script.replace("\0", ""), 1), Origin::Source);
        self.trace_depth -= 1;
        self.call_arguments.truncate(noted_calls);
        self.pop_frame();
        self.reveal_traps(hidden);
        // Outside functions, the arguments that the file has chosen with `set` stay.
        let is_shifted = |rest: &VecDeque<Text>| {
            rest.len() <= arguments.len()
                && rest.iter().rev().zip(arguments.iter().rev()).all(|(a, b)| **a == *b)
        };
        if let Some(outer) = outer
            && (self.is_in_function() || is_shifted(&self.positional))
        {
            self.positional = outer;
        }
        self.leave_frame(result)
    }

    fn push_frame(&mut self, name: Text, source: Text, is_function: bool) {
        let frame = Frame { name, source, called_at_line: self.line, is_function };
        Rc::make_mut(&mut self.frames).push(frame);
    }

    fn pop_frame(&mut self) {
        if let Some(frame) = Rc::make_mut(&mut self.frames).pop() {
            self.line = frame.called_at_line;
        }
    }

    /// Catches `return`, and runs the `RETURN` trap.
    fn leave_frame(&mut self, result: Result<u8>) -> Result<u8> {
        match result {
            Ok(status) | Err(Unwind::Return(status)) => {
                self.run_trap(traps::RETURN).map(|_| status)
            }
            other => other,
        }
    }

    /// Takes away each trap whose flag is false.
    fn hide_traps(&mut self, inherited: &[(u8, bool)]) -> HiddenTraps {
        let hidden = inherited.iter().filter(|(_, is_inherited)| !is_inherited);
        hidden
            .filter_map(|(condition, _)| Some((*condition, self.traps.take(*condition)?)))
            .collect()
    }

    /// A trap that the call has set stays in force.
    fn reveal_traps(&mut self, hidden: HiddenTraps) {
        for (condition, action) in hidden {
            if self.traps.action(condition).is_none() {
                self.traps.set(condition, Some(action));
            }
        }
    }
}
