//! Run-time choice of instruction set.

use pulp::{Arch, WithSimd};

/// The instruction set that a kernel runs on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Isa {
    Native(Arch),
    /// Eight lanes in plain Rust, so that any machine can test AVX-512's vector width.
    #[cfg(test)]
    EightLanes,
}

impl Isa {
    #[inline]
    pub fn best() -> Self {
        Self::Native(Arch::new())
    }

    #[inline(always)]
    pub fn run<Op: WithSimd>(self, op: Op) -> Op::Output {
        match self {
            Self::Native(arch) => arch.dispatch(op),
            #[cfg(test)]
            Self::EightLanes => op.with_simd(pulp::Scalar512b),
        }
    }

    /// Every instruction set that this machine can run.
    #[cfg(test)]
    pub fn all() -> Vec<Self> {
        let portable = [Self::Native(Arch::Scalar), Self::EightLanes, Self::best()];
        #[cfg(target_arch = "x86_64")]
        let avx2 = pulp::x86::V3::try_new().map(|simd| Self::Native(Arch::V3(simd)));
        #[cfg(not(target_arch = "x86_64"))]
        let avx2 = None;
        portable.into_iter().chain(avx2).collect()
    }
}

/// Defines `fn name(isa, arguments…)`, whose body is compiled once for each instruction set.
///
/// The body sees the token `simd` of type `S`. Whatever it calls must be `#[inline(always)]`, or it
/// is compiled for the baseline CPU.
macro_rules! kernel {
    (
        $(#[$meta:meta])*
        $vis:vis fn $name:ident<$a:lifetime>($simd:ident: $S:ident, $($arg:ident: $type:ty),+ $(,)?)
        $(-> $output:ty)? $body:block
    ) => {
        $(#[$meta])*
        $vis fn $name<$a>(isa: $crate::numerics::linalg::simd::Isa, $($arg: $type),+) $(-> $output)? {
            struct Call<$a>($($type),+);
            impl<$a> pulp::WithSimd for Call<$a> {
                type Output = $crate::numerics::linalg::simd::kernel!(@output $($output)?);
                #[inline(always)]
                fn with_simd<$S: pulp::Simd>(self, $simd: $S) -> Self::Output {
                    let Call($($arg),+) = self;
                    $body
                }
            }
            isa.run(Call($($arg),+))
        }
    };
    (@output) => { () };
    (@output $output:ty) => { $output };
}
pub(super) use kernel;
