; RUN: %transform %s pass-on | FileCheck %s

; A stand-in keeps what places a value, and none of the promises.
; CHECK: define fastcc signext i8 @registers(ptr %0, i16 zeroext %1)
; CHECK-NEXT: musttail call fastcc signext i8 {{.*}}(ptr %0, i16 zeroext %1)
define fastcc noundef signext i8 @registers(ptr noalias nonnull align 64 %p, i16 noundef zeroext %n) {
  ret i8 0
}

; CHECK: define void @memory(ptr sret([4 x i64]) %0, ptr byval([4 x i64]) align 32 %1)
; CHECK-NEXT: notail call void {{.*}}(ptr sret([4 x i64]) %0, ptr byval([4 x i64]) align 32 %1)
define void @memory(ptr noalias sret([4 x i64]) %result, ptr readonly byval([4 x i64]) align 32 %copy) {
  ret void
}
