; RUN: %transform %s specialize | FileCheck %s

; CHECK-LABEL: @bounded(
; CHECK: icmp sle i64 %{{.*}}, 4294967295
; CHECK: label %miss
; CHECK: {{^}}loop:
; CHECK-NOT: zext
; CHECK: store i8
define void @bounded(ptr %to, i32 %first, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %short = trunc i64 %i to i32
  %sum = add i32 %short, %first
  %index = zext i32 %sum to i64
  %target = getelementptr inbounds i8, ptr %to, i64 %index
  store i8 1, ptr %target
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret void
}

; With no bound on the loop, the index may wrap.
; CHECK-LABEL: @unbounded(
; CHECK: {{^}}loop:
; CHECK: %index = zext i32 %sum to i64
; CHECK: getelementptr {{.*}} %index
define void @unbounded(ptr %from, i32 %first) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %short = trunc i64 %i to i32
  %sum = add i32 %short, %first
  %index = zext i32 %sum to i64
  %source = getelementptr inbounds i8, ptr %from, i64 %index
  %value = load i8, ptr %source
  %next = add nuw nsw i64 %i, 1
  %again = icmp ne i8 %value, 0
  br i1 %again, label %loop, label %done
done:
  store i64 %i, ptr %from
  ret void
}
