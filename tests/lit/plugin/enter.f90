! Loops can be entered and left at any iteration. Where one allocates on the stack, its subloops have the sites.
! RUN: rm -rf %t && mkdir %t && cd %t
! RUN: bash %S/Inputs/enter.sh %t/heap %fc %s | FileCheck %s --check-prefixes=CHECK,HEAP
! RUN: bash %S/Inputs/enter.sh %t/stack %fc %s -g -fstack-arrays | FileCheck %s

module loops
  implicit none
  type fields
    real(8), allocatable, dimension(:, :, :) :: rho, u, v, w, p, e, flux, next
  end type
contains
  ! HEAP-DAG: entered _QMloopsParray_syntax.loop.1
  subroutine array_syntax(a, steps)
    real(8), intent(inout) :: a(:, :)
    integer, intent(in) :: steps
    integer :: step, n
    n = size(a, 1)
    do step = 1, steps
      a(2:n - 1, :) = (a(1:n - 2, :) + a(3:n, :)) / 2
      a = cshift(a, 1, 2) + maxval(a) / 100
    end do
  end subroutine

  subroutine automatic_array(a, steps)
    real(8), intent(inout) :: a(:, :)
    integer, intent(in) :: steps
    integer :: step
    do step = 1, steps
      block
        real(8) :: column(size(a, 1))
        column = a(:, 1 + mod(step, size(a, 2)))
        if (column(1) < 0) exit
        a(:, 1) = matmul(column, a) / 10
      end block
    end do
  end subroutine

  subroutine text(prefix, steps)
    character(*), intent(in) :: prefix
    integer, intent(in) :: steps
    character(8) :: number
    integer :: step
    do step = 1, steps
      write (number, '(i0)') step
      print *, prefix // trim(number)
      if (step > 1000) stop 3
    end do
  end subroutine

  ! Each descriptor brings a base, and a bound and a stride for each dimension.
  ! CHECK-DAG: entered _QMloopsPmany_arrays.loop.1
  subroutine many_arrays(rho, u, v, w, p, e, flux, next, source, mask, g, h, steps)
    real(8), dimension(:, :, :) :: rho, u, v, w, p, e, flux, next, source, mask, g, h
    integer, intent(in) :: steps
    integer :: step
    do step = 1, steps
      flux = rho * (u + v + w) + p * g
      next = e - flux * mask / 7 + source
      e = next * h / 3
    end do
  end subroutine

  ! CHECK-DAG: entered _QMloopsPcomponents.loop.1
  subroutine components(f, steps)
    type(fields), intent(inout) :: f
    integer, intent(in) :: steps
    integer :: step, i, j, k
    do step = 1, steps
      do concurrent(i=1:size(f%e, 1), j=1:size(f%e, 2), k=1:size(f%e, 3))
        f%flux(i, j, k) = f%rho(i, j, k) * (f%u(i, j, k) + f%v(i, j, k) + f%w(i, j, k)) + f%p(i, j, k)
        f%next(i, j, k) = f%e(i, j, k) - f%flux(i, j, k) / 7
        f%e(i, j, k) = f%next(i, j, k) / 3
      end do
    end do
  end subroutine
end module

program main
  use loops
  implicit none
  real(8), allocatable :: a(:, :), b(:, :, :, :)
  type(fields) :: f
  integer :: n, i, step
  n = 5 + command_argument_count()
  a = reshape([(1d0 / i, i = 1, n * n)], [n, n])
  b = reshape([(1d0 / i, i = 1, 12 * n**3)], [n, n, n, 12])
  f = fields(b(:, :, :, 1), b(:, :, :, 2), b(:, :, :, 3), b(:, :, :, 4), b(:, :, :, 5), b(:, :, :, 6), &
             b(:, :, :, 7), b(:, :, :, 8))
  ! CHECK-DAG: entered _QQmain.loop
  do step = 1, n
    call array_syntax(a, 4 * n)
    call automatic_array(a, 4 * n)
    call text('step ', 4 * n)
    call many_arrays(b(:, :, :, 1), b(:, :, :, 2), b(:, :, :, 3), b(:, :, :, 4), b(:, :, :, 5), b(:, :, :, 6), &
                     b(:, :, :, 7), b(:, :, :, 8), b(:, :, :, 9), b(:, :, :, 10), b(:, :, :, 11), b(:, :, :, 12), 4 * n)
    call components(f, 4 * n)
  end do
  print '(z16)', sum(a), sum(b), sum(f%e)
end program
