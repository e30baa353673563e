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

; RUN: %transform %s casts dce | FileCheck --check-prefix=CASTS %s
; CASTS-LABEL: @hidden_casts(
; CASTS: [[TRIPLE:%.*]] = mul i64 %i, 3
; CASTS: [[LOW:%.*]] = trunc i64 [[TRIPLE]] to i32
; CASTS: sext i32 [[LOW]] to i64
; CASTS: ashr i64 %odd, 32
; CASTS: icmp eq i32 %{{.*}}, 1283
; CASTS: icmp eq i64 %low, 4294967296
define void @hidden_casts(ptr %to, i64 %i) {
  %high = mul i64 %i, 12884901888
  %index = ashr exact i64 %high, 32
  store volatile i64 %index, ptr %to
  %odd = mul i64 %i, 12884901889
  %other = ashr i64 %odd, 32
  store volatile i64 %other, ptr %to
  %low = and i64 %i, 4294967295
  %last = icmp eq i64 %low, 1283
  store volatile i1 %last, ptr %to
  %never = icmp eq i64 %low, 4294967296
  store volatile i1 %never, ptr %to
  ret void
}
