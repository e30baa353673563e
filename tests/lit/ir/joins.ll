; RUN: %transform %s join mem2reg | FileCheck %s
declare void @look()

; The one store that is left has the least alignment.
; CHECK-LABEL: @all_arms(
; CHECK-NOT: store
; CHECK: [[VALUE:%.*]] = phi i16
; CHECK: store i16 [[VALUE]], ptr {{.*}}, align 1
; CHECK-NOT: store
define void @all_arms(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %from = getelementptr i16, ptr %in, i64 %i
  %to = getelementptr i16, ptr %out, i64 %i
  %x = load i16, ptr %from
  switch i16 %x, label %usual [i16 0, label %low  i16 9, label %high]
low:
  store i16 1, ptr %to, align 1
  br label %join
high:
  store i16 2, ptr %to
  br label %join
usual:
  store i16 %x, ptr %to
  br label %join
join:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; No way may get a store that it did not have.
; CHECK-LABEL: @one_without(
; CHECK: store i16 1,
; CHECK: store i16 %x,
define void @one_without(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %from = getelementptr i16, ptr %in, i64 %i
  %to = getelementptr i16, ptr %out, i64 %i
  %x = load i16, ptr %from
  switch i16 %x, label %usual [i16 0, label %low  i16 9, label %high]
low:
  store i16 1, ptr %to
  br label %join
high:
  br label %join
usual:
  store i16 %x, ptr %to
  br label %join
join:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The load may be of the same place.
; CHECK-LABEL: @read_after(
; CHECK: store i16 2,
; CHECK-NEXT: load
define void @read_after(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %from = getelementptr i16, ptr %in, i64 %i
  %to = getelementptr i16, ptr %out, i64 %i
  %x = load i16, ptr %from
  switch i16 %x, label %usual [i16 0, label %low  i16 9, label %high]
low:
  store i16 1, ptr %to
  br label %join
high:
  store i16 2, ptr %to
  %again = load i16, ptr %from
  br label %join
usual:
  store i16 %x, ptr %to
  br label %join
join:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; So may the call look, or never return.
; CHECK-LABEL: @call_after(
; CHECK: store i16 2,
; CHECK-NEXT: call
define void @call_after(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %from = getelementptr i16, ptr %in, i64 %i
  %to = getelementptr i16, ptr %out, i64 %i
  %x = load i16, ptr %from
  switch i16 %x, label %usual [i16 0, label %low  i16 9, label %high]
low:
  store i16 1, ptr %to
  br label %join
high:
  store i16 2, ptr %to
  call void @look()
  br label %join
usual:
  store i16 %x, ptr %to
  br label %join
join:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A way that leaves the loop never comes to the join.
; CHECK-LABEL: @way_out(
; CHECK: store i16 2,
; CHECK-NEXT: br label %done
define void @way_out(ptr %out, ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %from = getelementptr i16, ptr %in, i64 %i
  %to = getelementptr i16, ptr %out, i64 %i
  %x = load i16, ptr %from
  switch i16 %x, label %usual [i16 0, label %low  i16 9, label %high]
low:
  store i16 1, ptr %to
  br label %join
high:
  store i16 2, ptr %to
  br label %done
usual:
  store i16 %x, ptr %to
  br label %join
join:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
