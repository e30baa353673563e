; RUN: %transform %s nests | FileCheck %s

declare ptr @anything()

; The gate comes after the call, and its way out is the loop as it was.
; CHECK-LABEL: @after_call(
; CHECK: call ptr @anything()
; CHECK: icmp sle
; CHECK-DAG: store i32 {{.*}} !noalias
; CHECK-DAG: @autojit.tallies
; CHECK-DAG: store i32 %{{[^,]*}}, ptr %{{[^,]*}}, align 4{{$}}
define void @after_call(ptr %from, i64 %count) {
entry:
  %to = call ptr @anything()
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %value = load i32, ptr %source
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %value, ptr %target
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; CHECK-LABEL: @call_inside(
; CHECK-NOT: !noalias
; CHECK-NOT: @autojit.tallies
; CHECK: ret void
define void @call_inside(ptr %to, ptr %from, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %value = load i32, ptr %source
  call ptr @anything()
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %value, ptr %target
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !{!"autojit.trips", i32 1000}}
