; RUN: %transform %s superblocks instsimplify simplifycfg | FileCheck %s
declare void @note(i32)
declare void @once() noduplicate

; Two frequent ways get the tail for themselves, and with it their constant. The rare ones go on sharing it.
; CHECK-LABEL: @tails(
; CHECK-DAG: call void @note(i32 11)
; CHECK-DAG: call void @note(i32 12)
; CHECK-DAG: phi i32 [ {{[34]}}, %{{.*}} ], [ {{[34]}}, %{{.*}} ]{{$}}
define i32 @tails(i32 %choice) {
entry:
  switch i32 %choice, label %d [i32 0, label %a  i32 1, label %b  i32 2, label %c], !prof !0
a:
  call void @note(i32 100)
  br label %tail
b:
  call void @note(i32 200)
  br label %tail
c:
  call void @note(i32 300)
  br label %tail
d:
  call void @note(i32 400)
  br label %tail
tail:
  %kind = phi i32 [ 1, %a ], [ 2, %b ], [ 3, %c ], [ 4, %d ]
  %sum = add i32 %kind, 10
  call void @note(i32 %sum)
  ret i32 %sum
}

; CHECK-LABEL: @unique(
; CHECK: call void @once()
; CHECK-NOT: call void @once()
define void @unique(i1 %which) {
entry:
  br i1 %which, label %a, label %b
a:
  call void @note(i32 1)
  br label %tail
b:
  call void @note(i32 2)
  br label %tail
tail:
  call void @once()
  ret void
}

; A loop's header is not copied, so the loop keeps one way in.
; CHECK-LABEL: @header(
; CHECK: call void @note(i32 %i)
; CHECK-NOT: call void @note
define void @header(i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  call void @note(i32 %i)
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 1000, i32 1000, i32 1}
