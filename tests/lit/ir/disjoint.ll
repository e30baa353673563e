; RUN: %transform %s specialize | FileCheck %s

; CHECK-LABEL: @copy(
; CHECK: icmp sle
; CHECK: label %miss
; CHECK: load i32, {{.*}} !alias.scope [[FROM:![0-9]+]], !noalias [[TO:![0-9]+]]
; CHECK: store i32 {{.*}} !alias.scope [[TO]], !noalias [[FROM]]
define void @copy(ptr %to, ptr %from, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %value = load i32, ptr %source
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %value, ptr %target
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret void
}

; An index from memory may point anywhere.
; CHECK-LABEL: @scatter(
; CHECK-NOT: !noalias
; CHECK: ret void
define void @scatter(ptr %to, ptr %indexes, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i64, ptr %indexes, i64 %i
  %index = load i64, ptr %source
  %target = getelementptr inbounds i32, ptr %to, i64 %index
  store i32 1, ptr %target
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret void
}

; So may a walk that ends on what it reads.
; CHECK-LABEL: @string_copy(
; CHECK-NOT: !noalias
; CHECK: ret void
define void @string_copy(ptr %to, ptr %from) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i8, ptr %from, i64 %i
  %value = load i8, ptr %source
  %target = getelementptr inbounds i8, ptr %to, i64 %i
  store i8 %value, ptr %target
  %next = add nuw nsw i64 %i, 1
  %again = icmp ne i8 %value, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}
