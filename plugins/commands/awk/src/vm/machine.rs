//! The machine's state, and the course of a run.

use std::{io, vec};

use toolcell_command::{Error, Result};
use toolcell_os as os;

use super::{input::MainInput, settings::Settings};
use crate::{
    compile::{Code, Special},
    fields::Record,
    io::Streams,
    options::Options,
    pattern::PatternCache,
    text::Text,
    value::{Array, Key, Value},
};

pub(crate) struct Machine<'a> {
    pub(super) code: &'a Code,
    /// The global variables, and above them the locals and operands of each call.
    pub(super) stack: Vec<Value>,
    /// Where the locals of the current call start.
    pub(super) base: usize,
    pub(super) frames: Vec<Frame>,
    /// The subscripts that each `for (… in …)` has left.
    pub(super) iterations: Vec<vec::IntoIter<Value>>,
    /// How many runs of instructions have been started within instructions of another.
    pub(super) nesting: u32,
    pub(super) settings: Settings,
    pub(super) record: Record,
    pub(super) input: MainInput,
    pub(super) streams: Streams,
    pub(super) patterns: PatternCache,
    /// Where output is put together. It is kept to save allocations.
    pub(super) scratch: Vec<u8>,
    pub(super) random: fastrand::Rng,
    pub(super) seed: f64,
    pub(super) exit_code: u8,
}

/// What a call restores when it returns.
pub(super) struct Frame {
    pub(super) function: usize,
    /// `None` if the call has not come from an instruction.
    pub(super) return_to: Option<usize>,
    pub(super) base: usize,
    pub(super) iterations: usize,
}

/// How far the machine is into calls and loops.
pub(super) struct Depth {
    stack: usize,
    base: usize,
    frames: usize,
    iterations: usize,
}

/// Why instructions stop before the end of their section.
pub(super) enum Stop {
    Next,
    NextFile,
    Exit,
    Failed(Box<Error>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

impl<'a> Machine<'a> {
    /// Runs a program, and returns its exit code.
    pub(crate) fn run(code: &'a Code, options: &Options) -> Result<u8> {
        let mut machine = Self {
            code,
            stack: vec![Value::Unset; code.globals.len()],
            base: 0,
            frames: Vec::new(),
            iterations: Vec::new(),
            nesting: 0,
            settings: Settings::default(),
            record: Record::default(),
            input: MainInput::new(options.is_in_place),
            streams: Streams::default(),
            patterns: PatternCache::default(),
            scratch: Vec::new(),
            random: fastrand::Rng::with_seed(1),
            seed: 1.0,
            exit_code: 0,
        };
        machine.set_initial_values(&options.operands);
        for (name, value) in &options.assignments {
            machine.assign_from_command_line(name, value)?;
        }
        let ran = machine.run_sections();
        let closed = machine.streams.close_all();
        ran?;
        closed?;
        let exit_code = machine.exit_code;
        // The process is about to end, and freeing large arrays takes time.
        std::mem::forget(machine.stack);
        Ok(exit_code)
    }

    fn set_initial_values(&mut self, operands: &[Vec<u8>]) {
        use Special::*;
        for special in [Argind, Fnr, Ignorecase, Nr, Rstart, Rlength] {
            self.set(special, Value::Number(0.0));
        }
        for (special, text) in [
            (Convfmt, "%.6g"),
            (Errno, ""),
            (Filename, ""),
            (Fpat, "[^[:space:]]+"),
            (Fs, " "),
            (Ofmt, "%.6g"),
            (Ofs, " "),
            (Ors, "\n"),
            (Rs, "\n"),
            (Rt, ""),
            (Subsep, "\x1c"),
        ] {
            self.set(special, text.into());
        }

        let arguments = Array::default();
        arguments.fill(operands.iter().map(|operand| Value::Input(operand[..].into())));
        arguments.insert(0, "awk".into());
        self.set(Argc, arguments.len().into());
        self.set(Argv, Value::Array(arguments));

        let environment = self.streams.environment.clone();
        for (name, value) in os::environment() {
            let value = Value::Input(value.into_encoded_bytes().into());
            environment.insert(Text::from(name.into_encoded_bytes()), value);
        }
        self.set(Environ, Value::Array(environment));

        let process = Array::default();
        process.insert("pid", Value::Number(os::id().into()));
        process.insert("ppid", Value::Number(os::parent_id().into()));
        self.set(Procinfo, Value::Array(process));
    }

    fn run_sections(&mut self) -> Result<()> {
        let sections = &self.code.sections;
        let reads_input = [sections.begin_file, sections.rules, sections.end_file, sections.end]
            .iter()
            .any(Option::is_some);
        let mut outcome = self.run_section(sections.begin);
        if outcome.is_ok() && reads_input {
            outcome = self.run_rules();
        }
        self.conclude(outcome)?;
        self.input.finish_replacing()?;
        let outcome = self.run_section(sections.end);
        self.conclude(outcome)
    }

    fn run_rules(&mut self) -> Result<(), Stop> {
        while let Some(record) = self.next_record()? {
            self.record.replace(record);
            let Some(start) = self.code.sections.rules else { continue };
            match self.execute(start) {
                Ok(()) => continue,
                Err(Stop::Next) => self.unwind(),
                Err(Stop::NextFile) => {
                    self.unwind();
                    self.end_file()?;
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    pub(super) fn run_section(&mut self, start: Option<usize>) -> Result<(), Stop> {
        start.map_or(Ok(()), |start| self.execute_nested(start))
    }

    fn conclude(&mut self, outcome: Result<(), Stop>) -> Result<()> {
        self.unwind();
        match outcome {
            Ok(()) | Err(Stop::Exit) => Ok(()),
            Err(Stop::Failed(error)) => Err(*error),
            Err(Stop::Next | Stop::NextFile) => {
                Err(Error::new("`next' and `nextfile' are only for rules that have a record"))
            }
        }
    }

    pub(super) fn depth(&self) -> Depth {
        let Self { stack, base, frames, iterations, .. } = self;
        Depth {
            stack: stack.len(),
            base: *base,
            frames: frames.len(),
            iterations: iterations.len(),
        }
    }

    /// Abandons the calls and loops that have started since `depth`.
    pub(super) fn unwind_to(&mut self, depth: Depth) {
        self.stack.truncate(depth.stack);
        self.base = depth.base;
        self.frames.truncate(depth.frames);
        self.iterations.truncate(depth.iterations);
    }

    /// Abandons all calls and loops.
    fn unwind(&mut self) {
        self.unwind_to(Depth { stack: self.code.globals.len(), base: 0, frames: 0, iterations: 0 });
    }

    #[inline]
    pub(super) fn get(&self, special: Special) -> &Value {
        &self.stack[special as usize]
    }

    /// Sets a built-in variable, without the effect that an assignment would have.
    #[inline]
    pub(super) fn set(&mut self, special: Special, value: Value) {
        self.stack[special as usize] = value;
    }

    /// An element of a built-in array.
    pub(super) fn get_element(&self, special: Special, key: impl Into<Key>) -> Option<Text> {
        Some(self.text(&self.get(special).as_array()?.get(&key.into())?))
    }

    #[inline]
    pub(super) fn text(&self, value: &Value) -> Text {
        value.text(&self.settings.conversion_format)
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Value {
        self.stack.pop().expect("the compiler has pushed an operand")
    }
}
