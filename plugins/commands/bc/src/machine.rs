//! Running instructions. Calls are kept on the heap, so recursion does not use the real stack.

use std::{cell::RefCell, collections::BTreeMap, io::Read, mem, ops::ControlFlow, rc::Rc};

use toolcell_command::{Error, Result, inherited, warn};

use crate::{
    code::{Call, Function, Local, LocalKind, Name, Op},
    number::Number,
    output::Output,
    radix,
    variables::{Array, Binding, Variables},
};

/// It turns endless recursion into an error while there is still memory.
const MAX_CALLS: usize = 200_000;

pub(crate) struct Machine {
    pub(crate) functions: BTreeMap<Name, Rc<Function>>,
    pub(crate) variables: Variables,
    output: Output,
    stack: Vec<Number>,
    current: Frame,
    callers: Vec<Frame>,
}

#[derive(Default)]
struct Frame {
    function: Rc<Function>,
    /// The address of the next instruction.
    next: usize,
    /// What the function's locals hide.
    hidden: Vec<(Name, Binding)>,
    /// A function reads its constants in the base that it is called with.
    input_base: u32,
    is_statement: bool,
}

impl Machine {
    pub(crate) fn new() -> Self {
        Self {
            functions: BTreeMap::new(),
            variables: Variables::new(),
            output: Output::new(),
            stack: Vec::new(),
            current: Frame::default(),
            callers: Vec::new(),
        }
    }

    /// Runs the statements of a line. An error is reported, and ends only them. Breaks at `halt`.
    pub(crate) fn run(&mut self, body: Vec<Op>) -> ControlFlow<()> {
        self.current = Frame {
            function: Rc::new(Function { body, ..Function::default() }),
            ..Frame::default()
        };
        loop {
            let function = self.current.function.clone();
            let Some(op) = function.body.get(self.current.next) else {
                return ControlFlow::Continue(());
            };
            self.current.next += 1;
            match self.step(op) {
                Ok(flow) => flow?,
                Err(error) => {
                    warn(format_args!("runtime error: {error}"));
                    while !self.callers.is_empty() {
                        self.leave();
                    }
                    self.stack.clear();
                    return ControlFlow::Continue(());
                }
            }
        }
    }

    fn step(&mut self, op: &Op) -> Result<ControlFlow<()>> {
        let result = match op {
            Op::Constant(text) if self.callers.is_empty() => {
                radix::parse(text, self.variables.input_base)
            }
            Op::Constant(text) => radix::parse(text, self.current.input_base),
            Op::Load(place) => self.variables.load(place, &mut self.stack)?,
            Op::Store(place) => {
                let value = self.pop();
                self.variables.store(place, value.clone(), &mut self.stack)?;
                value
            }
            Op::Duplicate => self.stack[self.stack.len() - 1].clone(),
            Op::Arithmetic(operator) => self.calculate(*operator)?,
            Op::Compare(holds) => {
                let right = self.pop();
                Number::integer(holds(self.pop().compare(&right)))
            }
            Op::Negate => self.pop().negated(),
            Op::Not => Number::integer(self.pop().is_zero()),
            Op::Length => Number::integer(self.pop().length()),
            Op::ScaleOf => Number::integer(self.pop().scale),
            Op::SquareRoot => self.pop().square_root(self.variables.scale)?,
            Op::Read => read(self.variables.input_base)?,
            Op::Halt => return Ok(ControlFlow::Break(())),
            _ => return self.act(op).map(ControlFlow::Continue),
        };
        self.stack.push(result);
        Ok(ControlFlow::Continue(()))
    }

    /// Runs an instruction that has no result.
    fn act(&mut self, op: &Op) -> Result<()> {
        match op {
            Op::Pop => self.stack.truncate(self.stack.len() - 1),
            Op::Jump(target) => self.current.next = *target,
            Op::JumpIfZero(target) => {
                if self.pop().is_zero() {
                    self.current.next = *target;
                }
            }
            Op::Call(call) => self.enter(call)?,
            Op::Return => match self.leave() {
                ended if ended.function.is_void => self.act(&Op::Pop)?,
                ended if ended.is_statement => self.act(&Op::Print(true))?,
                _ => {}
            },
            Op::Print(ends_line) => {
                self.variables.last = self.pop();
                let mut text = radix::format(&self.variables.last, self.variables.output_base);
                if *ends_line {
                    text.push('\n');
                }
                self.output.write(text.as_bytes())?;
            }
            Op::PrintText(text) => self.output.write(text)?,
            _ => unreachable!("the others have a result"),
        }
        Ok(())
    }

    fn pop(&mut self) -> Number {
        self.stack.pop().expect("the compiler has pushed an operand")
    }

    fn calculate(&mut self, operator: u8) -> Result<Number> {
        let right = self.pop();
        let left = self.pop();
        let scale = self.variables.scale;
        match operator {
            b'+' => Ok(left.plus(&right)),
            b'-' => Ok(left.plus(&right.negated())),
            b'*' => Ok(left.times(&right, scale)),
            b'/' => left.divided_by(&right, scale),
            b'%' => left.remainder(&right, scale),
            _ => {
                if right.scale > 0 {
                    warn("warning: non-zero scale in exponent");
                }
                left.raised_to(right.saturated(), scale)
            }
        }
    }

    fn enter(&mut self, call: &Call) -> Result<()> {
        let refusal =
            |problem| Error::new(format_args!("the function {} {problem}", call.function));
        let function =
            self.functions.get(&call.function).ok_or_else(|| refusal("is not defined"))?.clone();
        let takes_arrays = function.parameters.iter().map(|local| local.kind != LocalKind::Number);
        if !takes_arrays.eq(call.arguments.iter().map(Option::is_some)) {
            return Err(refusal("has other parameters"));
        } else if function.is_void && !call.is_statement {
            return Err(refusal("has no value"));
        } else if self.callers.len() == MAX_CALLS {
            return Err(refusal("is nested too deeply"));
        }

        // All arguments are found before any parameter hides a name.
        let arguments = function.parameters.iter().zip(&call.arguments).rev();
        let mut bindings: Vec<_> = arguments
            .map(|(local, array)| (local.name.clone(), self.argument(local, array.as_ref())))
            .collect();
        bindings.extend(function.autos.iter().map(|local| match local.kind {
            LocalKind::Number => (local.name.clone(), Binding::Number(Number::default())),
            _ => (local.name.clone(), Binding::Array(Array::default())),
        }));
        let hide = |(name, binding): (Name, _)| (name.clone(), self.variables.bind(name, binding));
        let hidden = bindings.into_iter().map(hide).collect();

        let input_base = self.variables.input_base;
        let frame =
            Frame { function, next: 0, hidden, input_base, is_statement: call.is_statement };
        self.callers.push(mem::replace(&mut self.current, frame));
        Ok(())
    }

    fn argument(&mut self, parameter: &Local, array: Option<&Name>) -> Binding {
        let Some(name) = array else { return Binding::Number(self.pop()) };
        let array = self.variables.array(name);
        Binding::Array(match parameter.kind {
            LocalKind::Reference => array.clone(),
            _ => Rc::new(RefCell::clone(array)),
        })
    }

    /// Returns the frame that has ended.
    fn leave(&mut self) -> Frame {
        let caller = self.callers.pop().expect("only functions return");
        let mut ended = mem::replace(&mut self.current, caller);
        while let Some((name, binding)) = ended.hidden.pop() {
            self.variables.bind(name, binding);
        }
        ended
    }
}

/// Reads a number from stdin, and nothing beyond it.
fn read(base: u32) -> Result<Number> {
    let stdin = inherited(0)?;
    let mut word = String::new();
    let mut byte = [0];
    while (&stdin).read(&mut byte)? == 1 {
        if !byte[0].is_ascii_whitespace() {
            word.push(byte[0].into());
        } else if !word.is_empty() {
            break;
        }
    }
    let digits = word.trim_start_matches(['-', '+']);
    if digits.is_empty()
        || !digits.replacen('.', "", 1).chars().all(|it| matches!(it, '0'..='9' | 'A'..='Z'))
    {
        return Err(Error::new("read() has found no number"));
    }
    let number = radix::parse(digits, base);
    Ok(if word.starts_with('-') { number.negated() } else { number })
}
