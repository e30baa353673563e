; RUN: %transform %s rejoin | FileCheck %s

; CHECK-LABEL: @bytes(
; CHECK: phi i32 [ 67305985, %entry ], [ %sum, %loop ]
; CHECK-NOT: phi i8
; CHECK: ret i32
define i32 @bytes(i64 %count, i32 %other) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %b0 = phi i8 [ 1, %entry ], [ %n0, %loop ]
  %b1 = phi i8 [ 2, %entry ], [ %n1, %loop ]
  %b2 = phi i8 [ 3, %entry ], [ %n2, %loop ]
  %b3 = phi i8 [ 4, %entry ], [ %n3, %loop ]
  %z0 = zext i8 %b0 to i32
  %z1 = zext i8 %b1 to i32
  %z2 = zext i8 %b2 to i32
  %z3 = zext i8 %b3 to i32
  %s1 = shl i32 %z1, 8
  %s2 = shl i32 %z2, 16
  %s3 = shl i32 %z3, 24
  %o1 = or i32 %z0, %s1
  %o2 = or i32 %o1, %s2
  %whole = or i32 %o2, %s3
  %sum = mul i32 %whole, 31
  %n0 = trunc i32 %sum to i8
  %r1 = lshr i32 %sum, 8
  %n1 = trunc i32 %r1 to i8
  %r2 = lshr i32 %sum, 16
  %n2 = trunc i32 %r2 to i8
  %r3 = lshr i32 %sum, 24
  %n3 = trunc i32 %r3 to i8
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %sum
}

; A part that comes from elsewhere leaves it as it is.
; CHECK-LABEL: @mixed(
; CHECK-NOT: phi i32
; CHECK: phi i8
define i32 @mixed(i64 %count, i32 %other) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %b0 = phi i8 [ 1, %entry ], [ %n0, %loop ]
  %b1 = phi i8 [ 2, %entry ], [ %n1, %loop ]
  %b2 = phi i8 [ 3, %entry ], [ %n2, %loop ]
  %b3 = phi i8 [ 4, %entry ], [ %n3, %loop ]
  %z0 = zext i8 %b0 to i32
  %z1 = zext i8 %b1 to i32
  %z2 = zext i8 %b2 to i32
  %z3 = zext i8 %b3 to i32
  %s1 = shl i32 %z1, 8
  %s2 = shl i32 %z2, 16
  %s3 = shl i32 %z3, 24
  %o1 = or i32 %other, %s1
  %o2 = or i32 %o1, %s2
  %whole = or i32 %o2, %s3
  %sum = mul i32 %whole, 31
  %n0 = trunc i32 %sum to i8
  %r1 = lshr i32 %sum, 8
  %n1 = trunc i32 %r1 to i8
  %r2 = lshr i32 %sum, 16
  %n2 = trunc i32 %r2 to i8
  %r3 = lshr i32 %sum, 24
  %n3 = trunc i32 %r3 to i8
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %sum
}
