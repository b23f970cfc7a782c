//! `factor`.

use std::io::Write;

use lexopt::{Parser, prelude::*};
use num_bigint::BigUint;
use num_integer::Integer;
use toolcell_command::{
    Input, Result, Stdout,
    arguments::invalid,
    report::{Failures, for_each, print},
    stream::next_line,
};

const HELP: &str =
    "Usage: factor [NUMBER]...\n\nPrints the prime factors of each number, or of those on stdin.";

/// Smaller factors are found by trying each.
const TRIED: u32 = 1000;
/// The bases of the test for primes. It is proven for numbers of up to 24 digits.
const WITNESSES: [u8; 20] =
    [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71];

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut operands = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") => return print(HELP),
            Value(operand) => operands.push(operand),
            other => return Err(other.unexpected().into()),
        }
    }
    if !operands.is_empty() {
        return for_each(operands, |operand| print_factors(operand.to_string_lossy().trim_start()));
    }
    let mut failures = Failures::default();
    let mut input = Input::open("-")?;
    while let Some(line) = next_line(&mut input, b'\n')? {
        for word in String::from_utf8_lossy(&line).split_ascii_whitespace() {
            failures.check(print_factors(word));
        }
    }
    Ok(failures.exit_code())
}

fn print_factors(text: &str) -> Result<()> {
    let number: BigUint = text
        .parse()
        .ok()
        .filter(|_| !text.contains('_'))
        .ok_or_else(|| invalid("positive integer", text))?;
    write!(Stdout, "{number}:")?;
    for factor in factors(number) {
        write!(Stdout, " {factor}")?;
    }
    Ok(writeln!(Stdout)?)
}

fn factors(mut number: BigUint) -> Vec<BigUint> {
    let mut factors = Vec::new();
    let is_below =
        |number: &BigUint, bound: u32| u32::try_from(number).is_ok_and(|number| number < bound);
    for divisor in [2].into_iter().chain((3..TRIED).step_by(2)) {
        if is_below(&number, divisor * divisor) {
            break;
        }
        while &number % divisor == BigUint::ZERO {
            number /= divisor;
            factors.push(divisor.into());
        }
    }
    let mut pending = vec![number];
    while let Some(number) = pending.pop().filter(|number| !is_below(number, 2)) {
        if is_below(&number, TRIED * TRIED) || is_prime(&number) {
            factors.push(number);
        } else {
            let divisor = find_divisor(&number);
            pending.extend([number / &divisor, divisor]);
        }
    }
    factors.sort();
    factors
}

/// Miller and Rabin's test, for an odd number.
fn is_prime(number: &BigUint) -> bool {
    let minus_one = number - 1_u8;
    let twos = minus_one.trailing_zeros().unwrap_or(0);
    WITNESSES.iter().all(|witness| {
        let mut power = BigUint::from(*witness).modpow(&(&minus_one >> twos), number);
        power == BigUint::from(1_u8)
            || (0..twos).any(|_| {
                let is_minus_one = power == minus_one;
                power = &power * &power % number;
                is_minus_one
            })
    })
}

/// Pollard's rho method, for a number that is not prime.
fn find_divisor(number: &BigUint) -> BigUint {
    let one = BigUint::from(1_u8);
    let mut increment = 0_u32;
    loop {
        increment += 1;
        let step = |value: &BigUint| (value * value + increment) % number;
        let mut slow = one.clone();
        let mut fast = one.clone();
        let mut divisor = one.clone();
        while divisor == one {
            slow = step(&slow);
            fast = step(&step(&fast));
            divisor = (&slow + number - &fast).gcd(number);
        }
        if divisor != *number {
            return divisor;
        }
    }
}
