; RUN: %transform %s specialize | FileCheck %s

declare void @anything()

; CHECK-LABEL: @constant(
; CHECK: icmp eq i64 %{{.*}}, 7
; CHECK: label %miss
; CHECK: udiv i32 %x, 7
define i32 @constant(i32 %x, i32 "fact"="constant 7" %d) {
  %q = udiv i32 %x, %d
  ret i32 %q
}

; CHECK-LABEL: @power_of_two(
; CHECK: @llvm.ctpop.i32(i32 %d)
; CHECK: label %miss
; CHECK-NOT: urem
; CHECK: ret i32
define i32 @power_of_two(i32 %x, i32 "fact"="power-of-two 1" %d) {
  %r = urem i32 %x, %d
  ret i32 %r
}

; CHECK-LABEL: @multiple(
; CHECK: and i32 %n, 7
; CHECK: label %miss
; CHECK: ret i32 0
define i32 @multiple(i32 "fact"="bits -8" %n) {
  %rest = and i32 %n, 3
  ret i32 %rest
}

; Each entry of a table is checked, and the walk over it is gone.
; CHECK-LABEL: @table(
; CHECK-DAG: icmp eq i64 %{{.*}}, 10
; CHECK-DAG: icmp eq i64 %{{.*}}, 11
; CHECK-DAG: icmp eq i64 %{{.*}}, 12
; CHECK: ret i32 33
define i32 @table(ptr %entries, i64 "fact"="constant 3" %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr inbounds i32, ptr %entries, i64 %i
  %value = load i32, ptr %at, !fact !{!"table 3"}
  %more = add i32 %sum, %value
  %next = add nuw i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; After an effect, a mismatch goes on in generic code and repeats nothing.
; CHECK-LABEL: @in_place(
; CHECK-NOT: load
; CHECK: call void @anything()
; CHECK-NEXT: %d = load i32, ptr %p
; CHECK-NOT: @anything
; CHECK: icmp eq i32 %{{.*}}, 7
; CHECK-DAG: udiv i32 %x, 7
; CHECK-DAG: @autojit.tallies
; CHECK-DAG: udiv i32 %x, %
; CHECK-NOT: @anything
; CHECK: {{^}}}
define i32 @in_place(i32 %x, ptr %p) {
  call void @anything()
  %d = load i32, ptr %p, !fact !{!"constant 7"}
  %q = udiv i32 %x, %d
  ret i32 %q
}
