; Two equal constants cannot be told apart. A copy will do only if nothing sees its address.
; RUN: %cc -Wno-override-module %stock -O0 -shared -fPIC %s -o %t
; RUN: %lift %t only_reads escapes | FileCheck %s

; CHECK-LABEL: lifted only_reads
; CHECK-COUNT-2: private unnamed_addr constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
; CHECK-NOT: bound
; CHECK: declined escapes: a symbol's address is not certain (the constant {{left|right}})

@left = private constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
@right = private constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]

define i32 @only_reads(i1 %which, i64 %index) {
  %table = select i1 %which, ptr @left, ptr @right
  %entry = getelementptr i32, ptr %table, i64 %index
  %value = load i32, ptr %entry
  ret i32 %value
}

define ptr @escapes(i1 %which) {
  %table = select i1 %which, ptr @left, ptr @right
  ret ptr %table
}
