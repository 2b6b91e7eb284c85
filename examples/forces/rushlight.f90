! The part of rushlight.h that a simulation needs. Any failure stops the program with Rushlight's message.
module rushlight
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: model, tensor, load, borrow, call_into, free

  type :: model
    type(c_ptr), private :: method = c_null_ptr
  end type

  type :: tensor
    type(c_ptr), private :: handle = c_null_ptr
  end type

  ! A tensor that is the Fortran variable itself: x(i, j) is the model's x[i - 1, j - 1]. The variable must have
  ! the target attribute, be contiguous, and outlive the tensor.
  interface borrow
    module procedure borrow_real64, borrow_real32
  end interface

  interface free
    module procedure free_model, free_tensor
  end interface

  integer(c_int32_t), parameter :: float32 = 6, float64 = 7, writable = 1

  interface
    integer(c_int32_t) function rushlight_load(path, options, module) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: module
    end function

    integer(c_int32_t) function rushlight_module_method(module, name, method) bind(c)
      import
      type(c_ptr), value :: module
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: method
    end function

    integer(c_int32_t) function rushlight_tensor_borrow(data, dtype, rank, sizes, strides, flags, handle) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int32_t), value :: dtype, flags
      integer(c_size_t), value :: rank
      integer(c_int64_t), intent(in) :: sizes(*), strides(*)
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int32_t) function rushlight_call_into(method, arguments, count, outputs, output_count) bind(c)
      import
      type(c_ptr), value :: method
      type(c_ptr), intent(in) :: arguments(*), outputs(*)
      integer(c_size_t), value :: count, output_count
    end function

    subroutine rushlight_module_free(module) bind(c)
      import
      type(c_ptr), value :: module
    end subroutine

    subroutine rushlight_method_free(method) bind(c)
      import
      type(c_ptr), value :: method
    end subroutine

    subroutine rushlight_value_free(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine

    type(c_ptr) function rushlight_error_message() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    character(kind=c_char), pointer :: message(:)
    if (status == 0) return
    call c_f_pointer(rushlight_error_message(), message, [strlen(rushlight_error_message())])
    write (error_unit, '(*(a))') message
    stop 1
  end subroutine

  type(model) function load(path)
    character(*), intent(in) :: path
    type(c_ptr) :: module
    call check(rushlight_load(trim(path)//c_null_char, c_null_ptr, module))
    call check(rushlight_module_method(module, 'forward'//c_null_char, load%method))
    call rushlight_module_free(module)  ! The method keeps it alive.
  end function

  type(tensor) function borrow_real64(array)
    real(c_double), target :: array(..)
    borrow_real64 = column_major(c_loc(array), float64, shape(array, c_int64_t), is_contiguous(array))
  end function

  type(tensor) function borrow_real32(array)
    real(c_float), target :: array(..)
    borrow_real32 = column_major(c_loc(array), float32, shape(array, c_int64_t), is_contiguous(array))
  end function

  type(tensor) function column_major(first, dtype, sizes, has_no_gaps)
    type(c_ptr), intent(in) :: first
    integer(c_int32_t), intent(in) :: dtype
    integer(c_int64_t), intent(in) :: sizes(:)
    logical, intent(in) :: has_no_gaps
    integer :: i
    if (.not. has_no_gaps) error stop 'borrow needs a contiguous array'
    call check(rushlight_tensor_borrow(first, dtype, size(sizes, kind=c_size_t), sizes, &
                                       [(product(sizes(:i - 1)), i=1, size(sizes))], writable, column_major%handle))
  end function

  ! Calls `forward`, and writes each tensor that it returns to one of the outputs.
  subroutine call_into(self, arguments, outputs)
    type(model), intent(in) :: self
    type(tensor), intent(in) :: arguments(:), outputs(:)
    call check(rushlight_call_into(self%method, [arguments%handle], size(arguments, kind=c_size_t), &
                                   [outputs%handle], size(outputs, kind=c_size_t)))
  end subroutine

  subroutine free_model(self)
    type(model), intent(inout) :: self
    call rushlight_method_free(self%method)
    self%method = c_null_ptr
  end subroutine

  impure elemental subroutine free_tensor(self)
    type(tensor), intent(inout) :: self
    call rushlight_value_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

end module
