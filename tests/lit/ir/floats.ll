; RUN: %transform %s fix-rounding seal specialize unseal 'instcombine<no-verify-fixpoint>' | FileCheck %s

; CHECK-LABEL: @unfused(
; CHECK: fmul double
; CHECK: fadd double
define double @unfused(double %a, double %b, double %c) "target-features"="+sse2" {
  %result = call contract double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %result
}

; CHECK-LABEL: @fused(
; CHECK: @llvm.fma.f64
define double @fused(double %a, double %b, double %c) "target-features"="+fma" {
  %result = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %result
}

; A negation would flip the sign of a NaN.
; CHECK-LABEL: @minus_one(
; CHECK-NOT: fneg
; CHECK: fmul double
define double @minus_one(double %x, i32 "fact"="constant 1" %flip) {
  %flips = icmp ne i32 %flip, 0
  %factor = select i1 %flips, double -1.0, double 3.0
  %result = fmul double %x, %factor
  ret double %result
}

; The quotient depends on the rounding mode.
; CHECK-LABEL: @third(
; CHECK: fdiv double
define double @third(i32 "fact"="constant 3" %n) {
  %divisor = sitofp i32 %n to double
  %result = fdiv double 1.0, %divisor
  ret double %result
}

; So does a sum that starts from zero.
; CHECK-LABEL: @tenths(
; CHECK-COUNT-3: fadd double
define double @tenths(i32 "fact"="constant 3" %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %more, %loop ]
  %more = fadd double %sum, 0.1
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret double %more
}

; The processor's 0 / 0 is a negative NaN, and LLVM's a positive one.
; CHECK-LABEL: @empty_mean(
; CHECK: fdiv double
define double @empty_mean(double %total, double %weight, i32 "fact"="constant 0" %n) {
  %empty = icmp eq i32 %n, 0
  %sum = select i1 %empty, double 0.0, double %total
  %count = select i1 %empty, double 0.0, double %weight
  %mean = fdiv double %sum, %count
  ret double %mean
}

; Clang writes a float's bits as an integer.
; CHECK-LABEL: @through_memory(
; CHECK-NOT: fneg
; CHECK: fmul float
define float @through_memory(float %x, ptr %slot) {
  store i32 -1082130432, ptr %slot
  %factor = load float, ptr %slot
  %result = fmul float %x, %factor
  ret float %result
}
