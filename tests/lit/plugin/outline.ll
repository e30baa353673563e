; What the embedded module holds for a loop, and what the compiled code gets.
; RUN: opt -load-pass-plugin=%build/autojit-plugin.so -passes=autojit -S %s -o %t.ll
; RUN: FileCheck %s --check-prefix=SITE < %t.ll
; RUN: %cc -shared -fPIC %t.ll -o %t.so
; RUN: %build/tests/tools/packed %t.so 0 | llvm-dis | FileCheck %s --implicit-check-not=volatile --implicit-check-not=prologue

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Marks stay, and __builtin_constant_p has its answer before any argument becomes a constant.
; CHECK: @mark = internal constant i32 7, section "autojit_marks"
; CHECK: @llvm.global.annotations = appending global
; CHECK: define i1 @asks(
; CHECK-NEXT: ret i1 false
@mark = internal constant i32 7, section "autojit_marks"
@llvm.global.annotations = appending global [1 x ptr] [ptr @mark], section "llvm.metadata"

define i1 @asks(i32 %value) {
  %known = call i1 @llvm.is.constant.i32(i32 %value)
  ret i1 %known
}

declare i32 @step(i64, i1) nounwind
declare void @fill(ptr captures(none)) nounwind

; SITE-LABEL: define i32 @sum({{.*}} align 64 prologue [5 x i8] c"\0F\1FD\00\00"
; SITE:      %results = alloca [20 x i8], align 16
; SITE:      restart:
; SITE-NEXT:   [[FIRST:%.*]] = phi i64 [ 0, %entry ], [ %next, %unchanged ], [ {{%.*}}, %resume ]
; SITE:      loop:
; SITE-NEXT:   %i = phi i64 [ [[FIRST]], %restart ], [ %next, %test ]
; SITE:      test:
; SITE-NEXT:   [[SLOT:%.*]] = load volatile ptr, ptr @sum.loop.1.slot
; SITE-NEXT:   [[IDLE:%.*]] = icmp eq ptr [[SLOT]], null
; SITE-NEXT:   br i1 [[IDLE]], label %loop, label %cold, !prof
; SITE:      done:
; SITE-NEXT:   phi i32 [ %added, %loop ], [ {{%.*}}, %leave ]
; SITE:      cold:
; SITE:        store volatile i32 %n,
; SITE:        store volatile i64 %next,
; SITE:        store volatile i32 %added,
; SITE-NEXT:   [[CODE:%.*]] = call preserve_mostcc i32 @sum.loop.1.osr(ptr %results)
; SITE-NEXT:   switch i32 [[CODE]], label %unchanged [
; SITE-NEXT:     i32 1, label %resume
; SITE-NEXT:     i32 2, label %leave
define i32 @sum(i32 %n) {
entry:
  %wide = sext i32 %n to i64
  %square = mul i64 %wide, %wide
  %small = icmp slt i32 %n, 4
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %added, %loop ]
  %value = call i32 @step(i64 %square, i1 %small)
  %added = add i32 %total, %value
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %wide
  br i1 %more, label %loop, label %done
done:
  ret i32 %added
}

; An object that the outlined loop may leave alive has no markers left in the original.
; SITE-LABEL: define void @objects(
; SITE-NOT: lifetime{{.*}}%leaving
; SITE:     call void @llvm.lifetime.start.p0(ptr %brief)
; SITE-NOT: lifetime{{.*}}%leaving
; SITE:     ret void
define void @objects(ptr %given, i64 %n) {
entry:
  %lasting = alloca [8 x i32], align 32
  %walked = alloca [8 x i32], align 16
  %brief = alloca i64
  %leaving = alloca i64
  br label %loop
loop:
  %cursor = phi ptr [ %walked, %entry ], [ %next, %again ]
  call void @llvm.lifetime.start.p0(ptr %brief)
  call void @fill(ptr %brief)
  call void @llvm.lifetime.end.p0(ptr %brief)
  call void @llvm.lifetime.start.p0(ptr %leaving)
  call void @fill(ptr %leaving)
  call void @fill(ptr %lasting)
  call void @fill(ptr %walked)
  call void @fill(ptr %given)
  %seen = load i64, ptr %cursor
  %stop = icmp eq i64 %seen, %n
  br i1 %stop, label %done, label %again
again:
  call void @llvm.lifetime.end.p0(ptr %leaving)
  %next = getelementptr i8, ptr %cursor, i64 %seen
  br label %loop
done:
  call void @fill(ptr %leaving)
  call void @llvm.lifetime.end.p0(ptr %leaving)
  ret void
}

; Three invariants come from one, and nothing is stored until the way out.
; CHECK-LABEL: define internal i32 @sum.loop.1(i64 %budget, ptr noalias align 16 dereferenceable(20) %results,
; CHECK-SAME:    i32 %n, i64 "autojit-carried" %i, i32 "autojit-carried" %total)
; CHECK-DAG:   [[WIDE:%.*]] = sext i32 %n to i64
; CHECK-DAG:   mul i64 [[WIDE]], [[WIDE]]
; CHECK-DAG:   icmp slt i32 %n, 4
; CHECK:       %allowed = phi i64 [ %budget, %entry ], [ %left, %countdown ]
; CHECK-NOT:   store
; CHECK:       label %countdown, label %exit
; CHECK:     exit:
; CHECK:       store i32
; CHECK-NEXT:  ret i32 2
; CHECK:     countdown:
; CHECK-NEXT:  %left = add nsw i64 %allowed, -1
; CHECK:     unfinished:
; CHECK:       store i64
; CHECK:       store i32
; CHECK-NEXT:  ret i32 1

; Only an object that no other argument can point into is noalias.
; CHECK-LABEL: define internal i32 @objects.loop.1(
; CHECK-SAME:    ptr noalias align 8 dereferenceable(8) %leaving, ptr noalias align 32 dereferenceable(32) %lasting,
; CHECK-SAME:    ptr align 16 dereferenceable(32) %walked, ptr %given, i64 %n, ptr "autojit-carried" %cursor)
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[BRIEF:%.*]] = alloca i64
; CHECK-NOT:    lifetime{{.*}}%leaving
; CHECK:        call void @llvm.lifetime.start.p0(ptr [[BRIEF]])
; CHECK-NOT:    lifetime{{.*}}%leaving
