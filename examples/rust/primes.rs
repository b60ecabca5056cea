//! A `no_std` crate with a C entry point. It needs only `write` and `abort` from the system.
#![no_std]

use core::fmt::{self, Write};

extern "C" {
    fn write(file: i32, bytes: *const u8, count: usize) -> isize;
    fn abort() -> !;
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let written = unsafe { write(1, text.as_ptr(), text.len()) };
        if written == text.len() as isize { Ok(()) } else { Err(fmt::Error) }
    }
}

#[derive(Debug)]
#[allow(dead_code)] // Only `Debug` reads the fields.
enum Product {
    Fits(u128),
    Overflows { at: u32 },
}

fn primes() -> impl Iterator<Item = u32> {
    (2u32..).filter(|&n| (2..).take_while(|d| d * d <= n).all(|d| n % d != 0))
}

fn product(count: usize) -> Product {
    let multiply = |so_far: u128, prime: u32| so_far.checked_mul(prime.into()).ok_or(prime);
    match primes().take(count).try_fold(1, multiply) {
        Ok(product) => Product::Fits(product),
        Err(at) => Product::Overflows { at },
    }
}

fn report(count: usize) -> fmt::Result {
    let mut first = [0; 8];
    first.iter_mut().zip(primes()).for_each(|(slot, prime)| *slot = prime);
    first.sort_unstable_by_key(|prime| (prime % 10, *prime));
    writeln!(Console, "by last digit: {first:?}")?;
    writeln!(Console, "{:?}, {:?}", product(count), product(2 * count))?;
    let sum: f64 = primes().take(count).map(|prime| 1.0 / f64::from(prime)).sum();
    writeln!(Console, "sum of reciprocals: {sum:.6}")
}

#[no_mangle]
pub extern "C" fn main(arguments: i32) -> i32 {
    report(20 * arguments as usize).is_err().into()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let _ = writeln!(Console, "{info}");
    unsafe { abort() }
}
