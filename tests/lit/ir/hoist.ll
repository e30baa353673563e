; RUN: %transform %s specialize | FileCheck %s

@divisor = external global i32
@lock = external global i32
@flag = external global i32
declare void @acquire(ptr) nounwind memory(argmem: readwrite)
declare void @count(ptr) nounwind nosync willreturn memory(argmem: readwrite)
declare void @may_exit() nounwind memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @nested_field(
; CHECK: %inner = load ptr, ptr %outer
; CHECK: %d = load i32, ptr %inner
; CHECK: icmp eq i64 %{{.*}}, 7
; CHECK: label %miss
; CHECK-NOT: @autojit.tallies
; CHECK: udiv i32 %x, 7
define i32 @nested_field(i32 %x, ptr %outer) {
  %inner = load ptr, ptr %outer
  %d = load i32, ptr %inner, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; CHECK-LABEL: @maybe_null(
; CHECK-NOT: load
; CHECK: icmp eq ptr %p, null
; CHECK: load i32, ptr %p
define i32 @maybe_null(i32 %x, ptr %p) {
entry:
  %null = icmp eq ptr %p, null
  br i1 %null, label %none, label %some
some:
  %d = load i32, ptr %p, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
none:
  ret i32 0
}

; The gate may decide the branch, but before it loads.
; CHECK-LABEL: @never_seen_null(
; CHECK-NOT: load
; CHECK: icmp eq ptr %p, null
; CHECK-NOT: load
; CHECK: label %miss
; CHECK: load i32, ptr %p
; CHECK: label %miss
define i32 @never_seen_null(i32 %x, ptr %p) {
entry:
  %null = icmp eq ptr %p, null
  br i1 %null, label %none, label %some, !prof !{!"branch_weights", i32 1, i32 4000}
some:
  %d = load i32, ptr %p, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
none:
  ret i32 0
}

; CHECK-LABEL: @after_exit(
; CHECK-NOT: load
; CHECK: call void @may_exit()
; CHECK: load i32, ptr %p
define i32 @after_exit(i32 %x, ptr %p) {
  call void @may_exit()
  %d = load i32, ptr %p, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; What held only behind the branch is forgotten.
; CHECK-LABEL: @conditional_range(
; CHECK: %d = load i32, ptr @divisor, align 4{{$}}
; CHECK: label %miss
define i32 @conditional_range(i32 %x, i1 %wanted) {
entry:
  br i1 %wanted, label %some, label %none
some:
  %d = load i32, ptr @divisor, !range !{i32 1, i32 9}, !noundef !{}, !fact !0
  %q = udiv i32 %x, %d
  call void @may_exit()
  ret i32 %q
none:
  ret i32 0
}

; CHECK-LABEL: @after_store(
; CHECK: icmp sle
; CHECK: label %miss
; CHECK: icmp eq i64 %{{.*}}, 7
; CHECK: store i32 1, ptr %out
; CHECK-NEXT: udiv i32 %x, 7
define i32 @after_store(i32 %x, ptr %p, ptr %out) {
  store i32 1, ptr %out
  %d = load i32, ptr %p, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; CHECK-LABEL: @after_store_through_field(
; CHECK: %out = load ptr, ptr %holder
; CHECK: icmp sle
; CHECK: store i32 1, ptr %out
; CHECK-NEXT: udiv i32 %x, 7
define i32 @after_store_through_field(i32 %x, ptr %p, ptr %holder) {
  %out = load ptr, ptr %holder
  store i32 1, ptr %out
  %d = load i32, ptr %p, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; If the first store replaces the pointer, the old one may dangle: nothing is read through it unchecked.
; CHECK-LABEL: @replaced_pointer(
; CHECK: icmp sle
; CHECK: label %miss
; CHECK: %index = load i64, ptr %inner
; CHECK: label %miss
; CHECK: store ptr %fresh
define i32 @replaced_pointer(i32 %x, ptr %outer, ptr %out, ptr %fresh) {
  store ptr %fresh, ptr %out
  %inner = load ptr, ptr %outer
  %index = load i64, ptr %inner
  %at = getelementptr inbounds i32, ptr %out, i64 %index
  store i32 1, ptr %at
  %field = getelementptr inbounds i8, ptr %outer, i64 8
  %d = load i32, ptr %field, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; CHECK-LABEL: @after_acquire_load(
; CHECK-NOT: @divisor
; CHECK: load atomic i32, ptr @flag
; CHECK: load i32, ptr @divisor
define i32 @after_acquire_load(i32 %x) {
  %ready = load atomic i32, ptr @flag acquire, align 4
  %d = load i32, ptr @divisor, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; LLVM says of a spin lock that it touches only its argument.
; CHECK-LABEL: @after_lock(
; CHECK-NOT: @divisor
; CHECK: call void @acquire
; CHECK: load i32, ptr @divisor
define i32 @after_lock(i32 %x) {
  call void @acquire(ptr @lock)
  %d = load i32, ptr @divisor, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; CHECK-LABEL: @after_harmless_call(
; CHECK: load i32, ptr @divisor
; CHECK: call void @count
define i32 @after_harmless_call(i32 %x) {
  call void @count(ptr @lock)
  %d = load i32, ptr @divisor, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; Code from before C11 waits like this, and works on x86.
; CHECK-LABEL: @after_volatile_wait(
; CHECK-NOT: @divisor
; CHECK: load volatile i32, ptr @flag
; CHECK: load i32, ptr @divisor
define i32 @after_volatile_wait(i32 %x) {
entry:
  br label %wait
wait:
  %ready = load volatile i32, ptr @flag
  %again = icmp eq i32 %ready, 0
  br i1 %again, label %wait, label %go
go:
  %d = load i32, ptr @divisor, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
}

; A field that the call may not read is loaded only from the page of one that it does.
; CHECK-LABEL: @neighbour(
; CHECK: icmp ul{{[te]}} i64 %{{.*}}, 40{{[0-9]+}}
; CHECK: label %miss
; CHECK: %d = load i32, ptr %field
define i32 @neighbour(i32 %x, ptr %p) {
entry:
  %kind = load i32, ptr %p, !fact !0
  %wanted = icmp ult i32 %kind, %x
  br i1 %wanted, label %some, label %none
some:
  %field = getelementptr inbounds i8, ptr %p, i64 64
  %d = load i32, ptr %field, !fact !0
  %q = udiv i32 %x, %d
  ret i32 %q
none:
  ret i32 0
}

!0 = !{!"constant 7"}
