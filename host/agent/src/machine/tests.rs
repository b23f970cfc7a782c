//! Whatever order things happen in, the machine keeps its promises.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

/// Ends one of the effects under way, in a way that `choice` picks.
fn conclude(effect: Effect, choice: u8) -> Signal {
    let order =
        |bits: u8| [Order::Reads, Order::Reads, Order::Writes, Order::Never][usize::from(bits & 3)];
    match (effect, choice % 8) {
        (Effect::Hook(Point::Before(call)), 1) => Signal::Refused(call),
        (Effect::Hook(point), choice) => Signal::Hooked { point, wait: choice == 2 },
        (Effect::CallModel | Effect::Compact, 1) => Signal::Failed,
        (Effect::CallModel, 2) => Signal::Overflowed,
        (Effect::CallModel, count) => {
            let calls = (0..count / 2).map(|call| order(choice >> (2 * call + 2))).collect();
            Signal::Answered {
                read: usize::MAX * usize::from(count == 0),
                has_news: false,
                calls,
                is_full: count == 7,
                is_unfinished: count == 0 && choice > 200,
            }
        }
        (Effect::Compact, _) => Signal::Compacted,
        (Effect::Call(call) | Effect::RecoverCall(call), _) => Signal::Result(call),
        (Effect::Wait, _) => Signal::Cancelled,
        (Effect::Close(_), _) => Signal::Ended,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn in_any_order_of_events(parallel: bool, hooked: bool, steps in prop::collection::vec((0..12_u8, any::<u8>()), 0..80)) {
        let (plan, mut machine) = (Plan { max_turns: 3, parallel, hooked }, Machine::default());
        let (mut orders, mut results, mut end_hooks) = (Vec::new(), Vec::<u8>::new(), 0);
        // After the steps, it must get to an end by itself.
        let steps = steps.into_iter().chain(std::iter::repeat_n((11, 0), 40));
        for (kind, choice) in steps {
            let effects = machine.effects();
            prop_assert_eq!(effects.is_empty(), machine.is_idle());
            let waiting = (0..orders.len()).find(|call| machine.awaits_approval(*call));
            let signal = match (kind, waiting) {
                (0, _) => Signal::Message { interrupts: choice > 99 },
                (1, _) if choice < 60 && machine.can_cancel() => Signal::Cancelled,
                (2 | 3, _) => Signal::Started(plan),
                (4 | 5, Some(call)) => Signal::Approved(call),
                _ if effects.is_empty() => continue,
                _ => conclude(effects[usize::from(kind) % effects.len()], choice),
            };

            prop_assert!(effects.iter().filter(|effect| matches!(effect, Effect::Hook(_))).count() <= 1);
            for effect in &effects {
                match *effect {
                    Effect::CallModel | Effect::Compact | Effect::Close(_) => prop_assert!(results.iter().all(|count| *count == 1)),
                    Effect::Call(call) => {
                        let may_overlap = |other: usize| parallel && orders[call] != Order::Writes && orders[other] != Order::Writes;
                        prop_assert!(orders[call] != Order::Never && results[call] == 0 && !machine.is_ending());
                        prop_assert!((0..call).all(|earlier| results[earlier] == 1 || may_overlap(earlier)));
                    }
                    _ => {}
                }
            }
            match &signal {
                Signal::Answered { calls, .. } => (orders, results, end_hooks) = (calls.clone(), vec![0; calls.len()], 0),
                Signal::Result(call) => results[*call] += 1,
                Signal::Hooked { point: Point::End(_), .. } => end_hooks += 1,
                Signal::Ended => prop_assert_eq!(std::mem::take(&mut end_hooks) > 0, hooked),
                _ => {}
            }
            machine.apply(signal);
            prop_assert!(machine.spent <= plan.max_turns || !machine.is_mid_task || machine.calls.are_open() || machine.is_waiting || machine.has_news);
            prop_assert_eq!(&serde_json::from_value::<Machine>(serde_json::json!(machine)).unwrap(), &machine);
        }
        prop_assert!(machine.is_idle(), "{machine:?}");
    }
}
